#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/io/zmq/complaints.hpp"
#include "pipeline/sockets/socket.hpp"
#include "pipeline/wire/descriptor.hpp"

namespace daqpipe::sockets {

/// What libzmq does not say of a socket's connections, from its monitor and from the kernel.
class Connections {
 public:
  /// Before `socket` binds or connects. `name` is for the log.
  Connections(const Context& context, const Socket& socket, std::string name,
              std::size_t largest_part);
  ~Connections();

  int monitor_descriptor() const { return monitor_descriptor_; }
  /// Reads what the monitor has to say.
  void follow();
  /// A whole message has come from the connection that libzmq knows by this descriptor.
  void note_message(int descriptor);

  std::size_t peers() const { return std::min(open_.size(), handshakes_); }
  bool empty() const { return open_.empty() && breaks_.empty(); }
  /// Whether the system has no room for more on some connection.
  bool is_backed_up() const;
  /// Lets the system join short writes into whole tcp segments. libzmq writes 8 KiB at a time and
  /// has each sent at once, which is right for latency but slows a stream of small results.
  /// Turning this off sends what was held back.
  void join_writes(bool join);

  /// Ends each connection that has sent too much since its last whole message. `drained` says that
  /// no whole message is waiting.
  void cut_endless_messages(bool drained);
  /// The addresses that libzmq has stopped connecting to, each once.
  std::vector<std::string> take_abandoned();
  /// The cause of each message that was lost with a connection, once.
  std::vector<std::string> take_losses() { return std::exchange(losses_, {}); }

 private:
  struct Connection {
    std::string dialled;  ///< Its address, if we made it.
    /// A copy of libzmq's descriptor, whose number may come to mean another file at any time.
    Descriptor copy;
    bool confirmed = false;             ///< The copy was made before libzmq closed its own.
    std::uint64_t accounted_bytes = 0;  ///< What had arrived when it last gave a whole message.
    bool gave_message = false;
    bool joins_writes = false;
  };
  struct Break {
    Clock::time_point abandoned_at;  ///< Unless libzmq shows by then that it is trying again.
    bool greeted = false;            ///< Its handshake had succeeded.
  };

  void read_events();
  void note_event(int event, int value, const std::string& address);
  void note_end(const Connection& connection);
  void note_retry(const std::string& address);
  void note_protocol_error();

  const Socket& socket_;
  const std::string name_;
  const std::size_t largest_part_;
  Socket monitor_;
  int monitor_descriptor_;
  std::map<int, Connection> open_;
  std::set<std::string> greeted_;
  std::map<std::string, Break> breaks_;
  std::size_t handshakes_ = 0;
  std::size_t messages_since_cut_ = 0;
  std::vector<std::string> losses_;
  Complaints complaints_;
};

}  // namespace daqpipe::sockets
