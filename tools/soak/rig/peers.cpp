#include "tools/soak/rig/peers.hpp"

#include <algorithm>
#include <thread>

#include "kernels/array/fail.hpp"
#include "pipeline/io/udp/socket.hpp"
#include "tools/client/consumer.hpp"
#include "tools/client/producer.hpp"

namespace daqpipe::soak {
namespace {

constexpr client::Timeout kGlance{20};
constexpr std::chrono::milliseconds kNap{2};
/// Frames. Devices on one clock stay near each other, but this is more than a join has room for.
constexpr std::int64_t kMostLead = 8000;
/// A successor begins this many frames early, so that its time surely goes back.
constexpr std::int64_t kOverlap = 2;
constexpr std::int64_t kPacketsAFrame = 4;

}  // namespace

bool Peers::Orders::obey() {
  if (stall > 0) std::this_thread::sleep_for(std::chrono::duration<double>(stall.exchange(0)));
  return !kill || !kill.exchange(false);
}

void Peers::run(int peer, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (peer == kReader) {
      read(stop);
    } else if (peer == kRadio) {
      send_packets(stop);
    } else {
      produce(static_cast<Channel>(peer), stop);
    }
  }
}

void Peers::produce(Channel channel, const std::stop_token& stop) {
  const std::int64_t first = std::max<std::int64_t>(acknowledged_[channel] - kOverlap, 0);
  client::Producer producer({daemon_.input(channel)});
  bool is_ahead = false;
  for (std::int64_t next = first; !stop.stop_requested() && orders_[channel].obey();) {
    const std::int64_t end = std::min({next + 64, end_.load(), sent_[1 - channel] + kMostLead});
    // It lets the other catch up, or the cheaper source would stay ahead and nothing be joined.
    is_ahead = next >= sent_[1 - channel] + (is_ahead ? 1 : kMostLead);
    if (is_ahead || next >= end || archive_.is_behind) {
      if (producer.flush(kGlance)) std::this_thread::sleep_for(kNap);
    } else {
      sent_[channel] = std::max<std::int64_t>(sent_[channel], end);
      while (next < end && producer.send(frame_of(channel, next), kGlance)) ++next;
    }
    const client::Producer::Counts counts = producer.counts();
    if (counts.refused > 0) fail<Error>("{}", producer.take_refusals());
    acknowledged_[channel] = std::max<std::int64_t>(
        acknowledged_[channel], first + static_cast<std::int64_t>(counts.acknowledged));
  }
  if (channel == kLeft && !stop.stop_requested()) excuse_pulses();
}

/// Keeps pace with the left producer. Packets for a daemon that is not there are lost.
void Peers::send_packets(const std::stop_token& stop) {
  const udp::Address address = udp::parse_address(daemon_.udp_address(), "the rig's address");
  const Descriptor socket = udp::socket_towards(address, 0, 1);
  while (!stop.stop_requested() && orders_[kRadio].obey()) {
    const std::int64_t due = kPacketsAFrame * sent_[kLeft];
    for (const std::int64_t end = std::min(due, next_packet_ + 256); next_packet_ < end;
         ++next_packet_) {
      const std::string packet = packet_of(next_packet_);
      sendto(socket.get(), packet.data(), packet.size(), 0, &address.any, address.size());
    }
    if (next_packet_ >= due) std::this_thread::sleep_for(kNap);
  }
  next_packet_ += 100;
}

void Peers::read(const std::stop_token& stop) {
  client::Consumer consumer({daemon_.output()});
  while (!stop.stop_requested() && orders_[kReader].obey()) {
    const std::optional<Frame> record = consumer.receive(kGlance);
    if (!record) continue;
    // After a kill, records may come again, or after later ones.
    const std::int64_t pulse = check_triggered(*record);
    if (pulse >= next_pulse_ || missing_pulses_.erase(pulse) > 0) ++records_;
    for (; next_pulse_ <= pulse; ++next_pulse_) {
      if (next_pulse_ < pulse) missing_pulses_.insert(next_pulse_);
    }
  }
}

void Peers::excuse_pulses() {
  const std::lock_guard lock(mutex_);
  excused_.emplace_back(acknowledged_[kLeft] - 2 * kOverlap, sent_[kLeft] + kOverlap);
}

void Peers::wind_down() { end_ = std::max<std::int64_t>(sent_[kLeft], sent_[kRight]); }

bool Peers::has_wound_down() const {
  return acknowledged_[kLeft] >= end_ && acknowledged_[kRight] >= end_;
}

void Peers::check_pulses() const {
  std::set<std::int64_t> missing = missing_pulses_;
  for (std::int64_t pulse = next_pulse_; pulse < end_ * kFrameSamples / kPulsePeriod; ++pulse)
    missing.insert(pulse);
  for (const std::int64_t pulse : missing) {
    const std::int64_t frame = (pulse * kPulsePeriod + kPulsePeriod / 2) / kFrameSamples;
    if (std::ranges::none_of(excused_, [&](const auto& span) {
          return span.first <= frame && frame <= span.second;
        })) {
      fail<Error>("the pulse in frame {} gave the reader no record", frame);
    }
  }
}

}  // namespace daqpipe::soak
