// Publishing. It waits for a full subscriber, so that a burst costs nobody anything; but not for
// long, since the others wait too.

#include <zmq.h>

#include "pipeline/io/zmq/sender.hpp"

namespace daqpipe::sockets {
namespace {

using namespace std::chrono_literals;

class PubSender final : public Sender {
 public:
  using Sender::Sender;

 private:
  std::size_t peers() const override { return std::min(subscriptions_, Sender::peers()); }

  Offer offer(const Outgoing& message, const std::string& client) override {
    const Offer outcome = Sender::offer(message, client);
    if (outcome == Offer::no_taker && message.is_counted()) count(&SinkCounts::unheard);
    return outcome;
  }

  bool listen() override {
    const Socket& socket = link().socket();
    while (socket.readable()) {
      const Buffer notice = socket.receive().value().parts[0];
      if (notice.size > 0 && notice.data[0] == std::byte{1}) ++subscriptions_;
      if (notice.size > 0 && notice.data[0] == std::byte{0} && subscriptions_ > 0) --subscriptions_;
    }
    flush();
    if (is_behind() && is_out_of_patience()) make_way();
    return false;
  }

  /// Otherwise all wait alike: for the network, for our own I/O thread, or for others to come.
  /// Passing them over would then help nobody, and cost them the whole queue.
  bool one_delays_another() {
    return is_open() && peers() >= 2 && link().connections().is_partly_backed_up();
  }

  bool is_out_of_patience() {
    constexpr auto kMoment = 20ms;
    const Clock::time_point now = Clock::now();
    if (!one_delays_another()) {
      if (now - last_progress() > kMoment) unequal_since_ = kNever;
      return false;
    }
    unequal_since_ = std::min(unequal_since_, now);
    const auto delay = [&](Clock::time_point from) { return now - std::max(from, unequal_since_); };
    const bool filling = queue_of().bytes() > settings().limits.queue_bytes / 2;
    return delay(last_progress()) > (filling ? kMoment : 500ms) || delay(behind_since()) > 2s;
  }

  // One message goes out as from a plain PUB. libzmq then leaves out those who had no room for it,
  // and no longer waits for them, until they have read some.
  bool make_way() override {
    if (settings().overflow == Overflow::block || !one_delays_another()) return false;
    Outgoing missed = queue_of().pop();
    count_lost(missed, Loss::oldest);
    link().socket().set(ZMQ_XPUB_NODROP, 0);
    send_uncounted({}, std::move(missed.parts));
    link().socket().set(ZMQ_XPUB_NODROP, 1);
    restart_clocks();
    flush();
    return true;
  }

  std::size_t subscriptions_ = 0;
  Clock::time_point unequal_since_ = kNever;  ///< The end of the last wait that all shared.
};

}  // namespace

std::unique_ptr<Sender> make_pub_sender(Link& link, SenderSettings settings) {
  return std::make_unique<PubSender>(link, std::move(settings));
}

}  // namespace daqpipe::sockets
