#include "pipeline/io/zmq/connections.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <zmq.h>

#include <algorithm>
#include <atomic>

#include "pipeline/wire/cursor.hpp"

namespace daqpipe::sockets {
namespace {

/// libzmq announces its next attempt straight after a disconnection, or never.
constexpr auto kRetryNotice = std::chrono::milliseconds(250);
/// libzmq does not notice a hang-up while that connection's queue is full, so a wait needs an end.
constexpr auto kHangUpNotice = std::chrono::milliseconds(250);
/// The tcp state after a reset. A peer that closes with data unread sends one.
constexpr int kTcpClosed = 7;
/// More than any handshake.
constexpr std::size_t kHandshakeBytes = 4096;
constexpr const char* kMismatch =
    "a handshake failed: the other side must be ZeroMQ with the matching socket type (PUB and SUB, "
    "PUSH and PULL, REQ or DEALER and ROUTER) and the same use of CURVE";
constexpr const char* kProtocolError = "ZeroMQ closed a connection for a protocol error";

/// All zero for a connection that is not tcp.
tcp_info tcp_info_of(const Descriptor& connection) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(connection.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

/// `queue` is SIOCINQ or SIOCOUTQ.
std::size_t bytes_in(const Descriptor& connection, unsigned long queue) {
  int bytes = 0;
  ioctl(connection.get(), queue, &bytes);
  return bytes;
}

/// An error or a hang-up also counts.
bool is_ready(const Descriptor& connection, short events) {
  pollfd polled{connection.get(), events, 0};
  return !connection || poll(&polled, 1, 0) != 0;
}

bool has_room(const Descriptor& connection) { return is_ready(connection, POLLOUT); }

}  // namespace

Connections::Connections(const Context& context, const Socket& socket, std::string name)
    : socket_(socket),
      name_(std::move(name)),
      monitor_(context, ZMQ_PAIR),
      monitor_descriptor_(monitor_.descriptor()) {
  static std::atomic<int> monitors = 0;
  const std::string address = fmt::format("inproc://monitor-{}", monitors++);
  check(zmq_socket_monitor(socket.get(), address.c_str(), ZMQ_EVENT_ALL), "monitor a socket");
  monitor_.set(ZMQ_RCVHWM, 0);  // A full monitor would stop the I/O thread.
  check(zmq_connect(monitor_.get(), address.c_str()), "monitor a socket");
}

// An I/O thread would wait for ever to send an event to a monitor that has closed.
Connections::~Connections() { zmq_socket_monitor(socket_.get(), nullptr, 0); }

// libzmq reports a connection's end before it closes the descriptor. So a copy is of the right
// connection if, after it was made, there is still no such report.
void Connections::follow() {
  for (bool copied = true; copied;) {
    read_events();
    copied = false;
    for (auto& [descriptor, connection] : open_) {
      connection.confirmed = static_cast<bool>(connection.copy);
      if (connection.confirmed) continue;
      connection.copy = Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
      copied = copied || connection.copy;
    }
  }
}

void Connections::await_hang_ups() {
  const auto is_awaited = [](auto& open) {
    Connection& connection = open.second;
    if (!connection.confirmed || !is_ready(connection.copy, POLLRDHUP) ||
        bytes_in(connection.copy, SIOCINQ) > 0) {
      return false;
    }
    connection.awaited_until = std::min(connection.awaited_until, Clock::now() + kHangUpNotice);
    return Clock::now() < connection.awaited_until;
  };
  for (follow(); std::ranges::any_of(open_, is_awaited); follow()) {
    pollfd news{monitor_descriptor_, POLLIN, 0};
    poll(&news, 1, 1);
  }
}

void Connections::read_events() {
  while (const std::optional<Message> event = monitor_.receive()) {
    Cursor numbers(event->parts[0].bytes(), false);
    const int kind = numbers.read<std::uint16_t>("an event");
    note_event(kind, numbers.read<std::int32_t>("an event"),
               std::string(as_text(event->parts[1].bytes())));
  }
}

void Connections::note_event(int event, int value, const std::string& address) {
  switch (event) {
    case ZMQ_EVENT_ACCEPTED: open_[value] = {++serials_}; break;
    case ZMQ_EVENT_CONNECTED: open_[value] = {++serials_, address}; break;
    case ZMQ_EVENT_CONNECT_RETRIED: note_retry(address); break;
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
      ++handshakes_;
      if (std::ranges::any_of(open_, [&](auto& open) { return open.second.dialled == address; })) {
        greeted_.insert(address);
      }
      break;
    case ZMQ_EVENT_DISCONNECTED:
      if (const auto ended = open_.extract(value)) {
        if (!std::exchange(handshake_failed_, false)) note_departure(ended.mapped());
        if (!closing_) explain_end(ended.mapped());
      }
      break;
    case ZMQ_EVENT_ACCEPT_FAILED:
      warnings_.warn(name_,
                     "refused a connection: it is not in `allowed_addresses`, or we have "
                     "too many files open");
      break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
      note_failed_handshake("the client's key is not in the server's `allowed_keys`");
      break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL: note_failed_handshake(kMismatch); break;
    default: break;
  }
}

void Connections::note_failed_handshake(const char* cause) {
  handshake_failed_ = true;
  if (!closing_) warnings_.warn(name_, cause);
}

void Connections::note_departure(const Connection& connection) {
  ++departures_;
  if (!connection.confirmed || tcp_info_of(connection.copy).tcpi_state != kTcpClosed) return;
  reset_bytes_ = reset_bytes_.value_or(0) + bytes_in(connection.copy, SIOCOUTQ);
}

void Connections::explain_end(const Connection& connection) {
  if (!connection.dialled.empty()) {
    breaks_[connection.dialled] = {Clock::now() + kRetryNotice,
                                   greeted_.erase(connection.dialled) != 0};
    return;
  }
  // If the peer has not hung up, libzmq has.
  if (!connection.confirmed || is_ready(connection.copy, POLLRDHUP)) return;
  if (tcp_info_of(connection.copy).tcpi_bytes_received > kHandshakeBytes ||
      bytes_in(connection.copy, SIOCINQ) > kHandshakeBytes) {
    losses_.emplace_back(kProtocolError);
  } else {
    warnings_.warn(name_, kMismatch);
  }
}

void Connections::note_retry(const std::string& address) {
  if (breaks_.erase(address) != 0) return;
  // A host's name gives way to its address once libzmq has looked that up.
  const std::string port = address.substr(address.rfind(':') + 1);
  std::erase_if(breaks_, [&](const auto& broken) { return broken.first.ends_with(':' + port); });
}

std::uint64_t Connections::serial_of(int descriptor) const {
  const auto found = open_.find(descriptor);
  return found == open_.end() ? 0 : found->second.serial;
}

bool Connections::is_backed_up() const {
  return std::ranges::any_of(open_, [](auto& open) { return !has_room(open.second.copy); });
}

bool Connections::is_partly_backed_up() const {
  return is_backed_up() &&
         std::ranges::any_of(open_, [](auto& open) { return has_room(open.second.copy); });
}

void Connections::join_writes(bool join) {
  for (auto& [descriptor, connection] : open_) {
    if (!connection.confirmed || std::exchange(connection.joins_writes, join) == join) continue;
    const int at_once = join ? 0 : 1;  // A connection that is not tcp refuses it.
    setsockopt(connection.copy.get(), IPPROTO_TCP, TCP_NODELAY, &at_once, sizeof at_once);
  }
}

void Connections::half_close() {
  closing_ = true;
  follow();
  breaks_.clear();
  for (const auto& [descriptor, connection] : open_) shutdown(connection.copy.get(), SHUT_WR);
}

std::vector<std::string> Connections::take_abandoned() {
  std::vector<std::string> addresses;
  for (const auto& [address, broken] : breaks_) {
    if (Clock::now() < broken.abandoned_at) continue;
    addresses.push_back(address);
    if (broken.greeted) {
      losses_.emplace_back(kProtocolError);
    } else {
      warnings_.warn(name_, kMismatch);
    }
  }
  for (const std::string& address : addresses) breaks_.erase(address);
  return addresses;
}

}  // namespace daqpipe::sockets
