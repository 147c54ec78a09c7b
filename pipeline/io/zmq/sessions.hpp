#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/wire/codec.hpp"
#include "pipeline/wire/ticket.hpp"

namespace daqpipe::sockets {

/// Where an answer goes.
struct ReturnAddress {
  std::size_t link = 0;  ///< Among the source's.
  std::string client;
  Parts envelope;
};

/// What a router remembers of messages with tickets, so as to take each only once. Thread-safe.
class Sessions {
 public:
  static constexpr std::size_t kMostSessions = 1000;
  /// Of one session, from its oldest on.
  static constexpr std::size_t kMostMessages = Ticket::kMostOpen;

  struct Known {
    enum class State {
      is_new,
      pending,    ///< `settle` will give the repeat's address.
      answered,   ///< With `answer`; or it is so old that nobody wants one.
      forgotten,  ///< It was answered, but there was no room to keep that.
      too_many,
    };
    State state = State::is_new;
    std::optional<Parts> answer;
  };

  /// Answers are kept up to `answer_bytes` in all, and always the latest.
  explicit Sessions(std::size_t answer_bytes) : answer_bytes_(answer_bytes) {}

  Known arrive(const Ticket& ticket, const ReturnAddress& from, const std::string& connection);
  /// Keeps the answer for repeats; without one, a repeat is new. Gives the repeats that wait.
  std::vector<ReturnAddress> settle(const Ticket& ticket, std::optional<Parts> answer);

  void end_connection(const std::string& connection);
  /// The sessions that have lost their connection, or their place to newer ones, each once.
  std::vector<std::uint64_t> take_departed();

 private:
  struct Entry {
    Known known{Known::State::pending};
    std::vector<ReturnAddress> repeats;
    /// Of a session that has left, neighbours that are alike and hold no bytes share an entry.
    std::uint64_t messages = 1;
  };
  using Entries = std::map<std::uint64_t, Entry>;  ///< By the number of the first message.
  struct Session {
    Entries entries;
    std::uint64_t oldest = 0;
    std::string connection;  ///< Its latest; empty once that has ended.
    std::uint64_t last_heard = 0;
  };

  Session& session_of(std::uint64_t id);
  /// Makes `entry` part of the one before it, if it can be. Gives the one after it.
  static Entries::iterator join_previous(Entries& entries, Entries::iterator entry);
  static void join_all(Entries& entries);
  void forget_answer(Entry& entry);
  void make_room();

  const std::size_t answer_bytes_;
  std::mutex mutex_;
  std::map<std::uint64_t, Session> sessions_;
  std::size_t kept_bytes_ = 0;
  std::uint64_t arrivals_ = 0;
  std::vector<std::uint64_t> departed_;
};

}  // namespace daqpipe::sockets
