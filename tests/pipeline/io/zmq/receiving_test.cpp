#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>
#include <zmq.h>

#include <array>
#include <thread>

#include "pipeline/io/zmq/receiver.hpp"
#include "pipeline/io/zmq/sessions.hpp"
#include "pipeline/io/zmq/zmtp_scanner.hpp"
#include "pipeline/wire/text.hpp"

namespace daqpipe::sockets {
namespace {

using namespace std::string_literals;

std::string greeting() { return "\xFF\0\0\0\0\0\0\0\0\x7F\3\0NULL"s + std::string(48, '\0'); }

TEST(ZmtpScanner, RefusesAtTheSameByteHoweverTheStreamIsCut) {
  // The long part holds what would be too large a size, if it were read as one.
  const std::string good = greeting() + "\1\2ab\2\0\0\0\0\0\0\1\0"s + std::string(256, '\xFF');
  const std::string stream = good + "\2\0\0\0\0\0\0\1\1more"s;
  for (const std::size_t step : {1, 7, 1000}) {
    ZmtpScanner scanner(256);
    std::size_t admitted = 0;
    for (std::size_t at = 0; at < stream.size(); at += step) {
      admitted += scanner.scan(as_bytes(stream.substr(at, step)));
    }
    EXPECT_EQ(admitted, good.size() + 8) << step;
    EXPECT_TRUE(scanner.refused());
  }
}

TEST(ZmtpScanner, CountsThePartsOfEachMessageByItself) {
  std::string most;
  for (std::size_t i = 1; i < ZmtpScanner::kMostParts; ++i) most += "\1\0"s;
  ZmtpScanner scanner(256);
  scanner.scan(as_bytes(greeting() + most + "\0\0"s + most + "\0\0"s));
  EXPECT_FALSE(scanner.refused() || scanner.is_within_message());
  scanner.scan(as_bytes(most + "\1\0"s));
  EXPECT_TRUE(scanner.is_within_message() && !scanner.refused());
  scanner.scan(as_bytes("\0\0"s));
  EXPECT_TRUE(scanner.refused());
}

class ReceiverTest : public testing::TestWithParam<std::string> {
 protected:
  ReceiverTest() {
    std::size_t size = address_.size();
    zmq_getsockopt(link_.socket().get(), ZMQ_LAST_ENDPOINT, address_.data(), &size);
  }

  /// A connection that sends each letter as a message.
  Socket connect(const std::string& letters) {
    Socket peer(context_, ZMQ_PUSH);
    peer.set(ZMQ_LINGER, -1);
    zmq_connect(peer.get(), address_.data());
    for (const char& letter : letters) peer.send({&letter, 1}, false);
    return peer;
  }

  void await_ends(std::uint64_t count) {
    while (link_.keep_up(), link_.connections().ends() < count) std::this_thread::yield();
  }

  /// Each arrival as its connection's number and its letter, or a stop for an end.
  std::string next(int count) {
    std::string text;
    while (count > 0) {
      link_.keep_up();
      const std::optional<Arrival> arrival = receiver_.next();
      if (!arrival) continue;
      text += std::to_string(arrival->connection);
      text += arrival->is_end() ? "." : as_text(arrival->message.parts[0].bytes());
      --count;
    }
    return text;
  }

  Link link_{std::make_shared<PortContext>(LinkSettings{.endpoints = {{GetParam(), true}}}),
             "pull",
             {{GetParam(), true}}};
  Receiver receiver_{link_};
  std::array<char, 256> address_{};
  Context context_{1};
};

TEST_P(ReceiverTest, TellsConnectionsApartAndReportsTheirEnds) {
  std::optional<Socket> first = connect("a");
  EXPECT_EQ(next(1), "1a");
  const Socket second = connect("b");
  EXPECT_EQ(next(1), "2b");
  first->send("c", false);
  first.reset();
  EXPECT_EQ(next(2), "1c1.");
  second.send("d", false);
  EXPECT_EQ(next(1), "2d");
}

TEST_P(ReceiverTest, ABacklogEndsBeforeTheNextConnectionBegins) {
  connect("abc");
  await_ends(1);
  connect("de");  // Most likely on the same descriptor.
  await_ends(2);
  EXPECT_EQ(next(7), "1a1b1c1.2d2e2.");
}

INSTANTIATE_TEST_SUITE_P(Transports, ReceiverTest,
                         testing::Values("tcp://127.0.0.1:*"s, "ipc://@daqpipe-receiver-test-" +
                                                                   std::to_string(getpid())));

using State = Sessions::Known::State;

TEST(Sessions, KeepAnswersWithinTheirBytes) {
  Sessions sessions(2500);
  for (std::uint64_t number = 0; number < 3; ++number) {
    EXPECT_EQ(sessions.arrive({.number = number}, {}, "a").state, State::is_new);
    sessions.settle({.number = number}, Parts{Buffer::allocate(1000)});
  }
  EXPECT_EQ(sessions.arrive({.number = 0}, {}, "a").state, State::forgotten);
  EXPECT_EQ(sessions.arrive({.number = 2}, {}, "a").answer.value().at(0).size, 1000);
}

TEST(Sessions, TakeNoNumberBelowTheOldest) {
  Sessions sessions(2500);
  EXPECT_EQ(sessions.arrive({.number = 5, .oldest = 5}, {}, "a").state, State::is_new);
  EXPECT_EQ(sessions.arrive({.number = 4}, {}, "a").state, State::answered);
  EXPECT_EQ(sessions.arrive({.session = 1, .number = 4}, {}, "a").state, State::is_new);
}

TEST(Sessions, RememberEachOutcomeAfterTheirConnectionEnds) {
  Sessions sessions(2500);
  for (std::uint64_t number = 0; number < 12; ++number)
    sessions.arrive({.number = number}, {}, "a");
  for (const std::uint64_t number : {0, 1, 2, 5, 7, 8, 10})
    sessions.settle({.number = number}, Parts{});
  sessions.settle({.number = 3}, Parts{Buffer::allocate(7)});
  sessions.end_connection("a");
  sessions.settle({.number = 4}, std::nullopt);
  sessions.settle({.number = 6}, Parts{});

  const auto repeat = [&](std::uint64_t number) {
    return sessions.arrive({.number = number, .oldest = 1}, {}, "b");
  };
  for (const std::uint64_t number : {1, 2, 5, 6, 7, 8, 10})
    EXPECT_TRUE(repeat(number).answer.value().empty()) << number;
  EXPECT_EQ(repeat(3).answer.value().at(0).size, 7);
  for (const std::uint64_t number : {9, 11}) EXPECT_EQ(repeat(number).state, State::pending);
  for (const std::uint64_t number : {4, 12}) EXPECT_EQ(repeat(number).state, State::is_new);
}

TEST(Sessions, OfKilledProducersHoldLittleMemory) {
  constexpr std::uint64_t kSessions = 50, kOpen = 2000;
  Sessions sessions(2500);
  const std::size_t before = ::mallinfo2().uordblks;
  for (std::uint64_t session = 0; session < kSessions; ++session) {
    for (std::uint64_t number = 0; number < kOpen; ++number)
      sessions.arrive({.session = session, .number = number}, {}, "a");
    for (std::uint64_t number = 0; number < kOpen; ++number) {
      if (number == kOpen / 2) sessions.end_connection("a");
      sessions.settle({.session = session, .number = number}, Parts{});
    }
  }
  EXPECT_LT(::mallinfo2().uordblks, before + kSessions * 1000);
}

TEST(Sessions, DepartWithTheirLatestConnectionOrForWantOfRoom) {
  using Ids = std::vector<std::uint64_t>;
  Sessions sessions(2500);
  sessions.arrive({.session = 1}, {}, "a");
  sessions.arrive({.session = 1}, {}, "b");
  sessions.end_connection("a");
  EXPECT_EQ(sessions.take_departed(), Ids{});
  sessions.end_connection("b");
  EXPECT_EQ(sessions.take_departed(), Ids{1});
  for (std::uint64_t i = 0; i <= Sessions::kMostSessions; ++i) {
    sessions.arrive({.session = 100 + i}, {}, "proxy");
  }
  EXPECT_EQ(sessions.take_departed(), Ids{100});
}

}  // namespace
}  // namespace daqpipe::sockets
