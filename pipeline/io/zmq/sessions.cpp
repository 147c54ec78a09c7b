#include "pipeline/io/zmq/sessions.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/io/zmq/outgoing.hpp"

namespace daqpipe::sockets {
namespace {

using State = Sessions::Known::State;

/// Of one message. A client has only its latest connection.
constexpr std::size_t kMostRepeats = 4;

}  // namespace

Sessions::Known Sessions::arrive(const Ticket& ticket, const ReturnAddress& from,
                                 const std::string& connection) {
  const std::lock_guard lock(mutex_);
  Session& session = session_of(ticket.session);
  session.last_heard = ++arrivals_;
  session.connection = connection;
  session.oldest = std::max(session.oldest, std::min(ticket.oldest, ticket.number));
  auto& entries = session.entries;
  const auto lies_before = [](Entries::iterator entry, std::uint64_t number) {
    return entry->first < number && number - entry->first >= entry->second.messages;
  };
  for (; !entries.empty() && lies_before(entries.begin(), session.oldest);
       entries.erase(entries.begin())) {
    forget_answer(entries.begin()->second);
  }
  if (ticket.number < session.oldest) return {State::answered};

  const auto next = entries.upper_bound(ticket.number);
  if (next == entries.begin() || lies_before(std::prev(next), ticket.number)) {
    if (entries.size() >= kMostMessages) return {State::too_many};
    entries.try_emplace(next, ticket.number);
    return {State::is_new};
  }
  Entry& entry = std::prev(next)->second;
  if (entry.known.state == State::pending) {
    if (entry.repeats.size() == kMostRepeats) entry.repeats.erase(entry.repeats.begin());
    entry.repeats.push_back(from);
  }
  return entry.known;
}

std::vector<ReturnAddress> Sessions::settle(const Ticket& ticket, std::optional<Parts> answer) {
  const std::lock_guard lock(mutex_);
  const auto session = sessions_.find(ticket.session);
  if (session == sessions_.end()) return {};
  Entries& entries = session->second.entries;
  const auto entry = entries.find(ticket.number);
  if (entry == entries.end() || entry->second.messages > 1) return {};
  std::vector<ReturnAddress> repeats = std::exchange(entry->second.repeats, {});
  forget_answer(entry->second);
  if (!answer) {
    entries.erase(entry);
    return repeats;
  }
  kept_bytes_ += memory_of(*answer);
  entry->second.known = {State::pending};  // So that making room leaves it where it is.
  if (kept_bytes_ > answer_bytes_ && !answer->empty()) make_room();
  entry->second.known = {State::answered, std::move(answer)};
  if (session->second.connection.empty()) {
    const auto next = join_previous(entries, entry);
    if (next != entries.end()) join_previous(entries, next);
  }
  return repeats;
}

void Sessions::end_connection(const std::string& connection) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, session] : sessions_) {
    if (session.connection != connection) continue;
    session.connection.clear();
    departed_.push_back(id);
    join_all(session.entries);
    // These may stay for long, and the engine wants its pinned slots back.
    for (auto& [number, entry] : session.entries) {
      if (!entry.known.answer) continue;
      for (Buffer& part : *entry.known.answer) {
        if (part.size > 0) part = Buffer::copy_of(part.bytes());
      }
    }
  }
}

std::vector<std::uint64_t> Sessions::take_departed() {
  const std::lock_guard lock(mutex_);
  return std::exchange(departed_, {});
}

/// A new one takes the place of the longest silent, which is one that has left if any has.
Sessions::Session& Sessions::session_of(std::uint64_t id) {
  if (sessions_.size() >= kMostSessions && !sessions_.contains(id)) {
    const auto stalest = std::ranges::min_element(sessions_, {}, [](const auto& one) {
      return std::pair(!one.second.connection.empty(), one.second.last_heard);
    });
    if (!stalest->second.connection.empty()) departed_.push_back(stalest->first);
    for (auto& [number, entry] : stalest->second.entries) forget_answer(entry);
    sessions_.erase(stalest);
  }
  return sessions_[id];
}

Sessions::Entries::iterator Sessions::join_previous(Entries& entries, Entries::iterator entry) {
  const auto holds_nothing = [](const Known& known) {
    return known.state != State::pending && (!known.answer || known.answer->empty());
  };
  if (entry == entries.begin()) return std::next(entry);
  auto& [first, previous] = *std::prev(entry);
  const Known& known = entry->second.known;
  if (entry->first - first != previous.messages || known.state != previous.known.state ||
      !holds_nothing(known) || !holds_nothing(previous.known)) {
    return std::next(entry);
  }
  previous.messages += entry->second.messages;
  return entries.erase(entry);
}

void Sessions::join_all(Entries& entries) {
  for (auto entry = entries.begin(); entry != entries.end();) entry = join_previous(entries, entry);
}

void Sessions::forget_answer(Entry& entry) {
  if (!entry.known.answer || entry.known.answer->empty()) return;
  kept_bytes_ -= memory_of(*entry.known.answer);
  entry.known = {State::forgotten};
}

/// Frees a quarter at a time, from the sessions that have been silent for longest.
void Sessions::make_room() {
  std::vector<Session*> by_silence;
  by_silence.reserve(sessions_.size());
  for (auto& [id, session] : sessions_) by_silence.push_back(&session);
  std::ranges::sort(by_silence, {}, &Session::last_heard);
  for (Session* session : by_silence) {
    for (auto& [number, entry] : session->entries) {
      if (kept_bytes_ <= answer_bytes_ / 4 * 3) return;
      forget_answer(entry);
    }
    if (session->connection.empty()) join_all(session->entries);
  }
}

}  // namespace daqpipe::sockets
