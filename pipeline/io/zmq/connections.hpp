#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/io/zmq/rate_limited_log.hpp"
#include "pipeline/sockets/socket.hpp"
#include "pipeline/wire/descriptor.hpp"

namespace daqpipe::sockets {

/// What libzmq does not offer for a socket's connections, from its monitor and from the kernel.
/// Only this and InputGuard touch its descriptors.
class Connections {
 public:
  /// Before `socket` binds or connects. `name` is for the log.
  Connections(const Context& context, const Socket& socket, std::string name);
  ~Connections();

  int monitor_descriptor() const { return monitor_descriptor_; }
  /// Reads what the monitor has to say. All else is as of the last call.
  void follow();

  /// Follows until libzmq has noticed each peer that has hung up and left nothing unread. Its
  /// threads may well pass on a later connection's message first.
  void await_hang_ups();

  std::size_t open() const { return open_.size(); }
  std::size_t peers() const { return std::min(open_.size(), handshakes_); }
  /// A number that only the connection now open with this descriptor has; 0 if there is none.
  std::uint64_t serial_of(int descriptor) const;
  std::uint64_t ends() const { return serials_ - open_.size(); }
  /// How many connections have ended that got past their handshake.
  std::uint64_t departures() const { return departures_; }
  /// If peers have left with data unread since the last call: the bytes that never reached them.
  std::optional<std::size_t> take_resets() { return std::exchange(reset_bytes_, {}); }

  /// Whether the system has no room for more on some connection.
  bool is_backed_up() const;
  /// The same, while it has room on another.
  bool is_partly_backed_up() const;
  /// Lets the system join short writes into whole tcp segments. libzmq writes 8 KiB at a time and
  /// has each sent at once, which is right for latency but slows a stream of small results.
  /// Turning this off sends what was held back.
  void join_writes(bool join);
  /// Tells each peer that we are leaving, and goes on reading. Its libzmq then hangs up, and keeps
  /// what it has not sent yet.
  void half_close();

  /// Whether take_abandoned may come to give something.
  bool has_breaks() const { return !breaks_.empty(); }
  /// The addresses that libzmq has stopped connecting to, each once.
  std::vector<std::string> take_abandoned();
  /// The cause of each message that was lost with a connection, once.
  std::vector<std::string> take_losses() { return std::exchange(losses_, {}); }

 private:
  struct Connection {
    std::uint64_t serial = 0;
    std::string dialled;  ///< Its address, if we made it.
    /// A copy of libzmq's descriptor, whose number may come to mean another file at any time.
    Descriptor copy;
    bool confirmed = false;  ///< The copy was made before libzmq closed its own.
    bool joins_writes = false;
    Clock::time_point awaited_until = Clock::time_point::max();
  };
  struct Break {
    Clock::time_point abandoned_at;  ///< Unless libzmq shows by then that it is trying again.
    bool greeted = false;            ///< Its handshake had succeeded.
  };

  void read_events();
  void note_event(int event, int value, const std::string& address);
  void note_failed_handshake(const char* cause);
  void note_departure(const Connection& connection);
  void explain_end(const Connection& connection);
  void note_retry(const std::string& address);

  const Socket& socket_;
  const std::string name_;
  Socket monitor_;
  int monitor_descriptor_;
  std::map<int, Connection> open_;
  std::set<std::string> greeted_;
  std::map<std::string, Break> breaks_;
  std::uint64_t serials_ = 0;
  std::size_t handshakes_ = 0;
  bool handshake_failed_ = false;  ///< The next end is of that connection.
  bool closing_ = false;
  std::uint64_t departures_ = 0;
  std::optional<std::size_t> reset_bytes_;
  std::vector<std::string> losses_;
  RateLimitedLog warnings_;
};

}  // namespace daqpipe::sockets
