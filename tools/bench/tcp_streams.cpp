// The real daemon in another process, between PULL and PUSH on loopback, beside its peers.

#include "pipeline/wire/header.hpp"
#include "tools/bench/big_job.hpp"
#include "tools/bench/sockets.hpp"

namespace daqpipe::bench {
namespace {

std::string level_of(int connections) { return "tcp x" + std::to_string(connections); }

void time_contenders(Session& session, const Work& work, int connections, std::int64_t frames) {
  const Checker checker(work);
  const Inputs inputs(session, work);
  const auto contend = [&](const std::string& who, std::int64_t count, const auto& start) {
    session.attempt(level_of(connections) + ' ' + who, [&] {
      const Endpoints endpoints(connections);
      const std::unique_ptr<Child> server = start(endpoints);
      const auto arrivals =
          stream(endpoints, inputs, session.scaled(count), [&](std::int64_t, const Buffer& result) {
            if (who != "bare relay") checker.check(result, who == "daqpipe" ? 1 : 10);
          });
      session.report.add({level_of(connections),
                          work.name(),
                          who,
                          periods_of(arrivals),
                          {{"peak_MiB", server->mebibytes("VmHWM")}}});
    });
  };
  contend("daqpipe", frames, [&](const Endpoints& at) {
    return session.start_daemon(session.write_config(work, at.source(), at.sink()));
  });
  contend("bare relay", frames, [](const Endpoints& at) {
    return std::make_unique<Child>(at.after({program_beside("daqpipe_zmq_peer"), "relay"}));
  });
  if (!session.on_gpu() || session.peers.empty()) return;
  for (const std::string style : {"plain", "tuned"}) {
    contend("CuPy, " + style, frames / (style == "plain" ? 4 : 2), [&](const Endpoints& at) {
      return std::make_unique<Child>(
          at.after({session.python, session.peers + "/cupy_server.py", style, work.name()}));
    });
  }
}

void time_big_job(Session& session, int connections) {
  BigJob job(session);
  const Endpoints endpoints(connections);
  const auto daemon =
      session.start_daemon(session.write_config(job.piece, endpoints.source(), endpoints.sink()));
  Duplex links(endpoints, job.piece.input_bytes());
  job.time(level_of(connections), [&] {
    links.run(
        job.pieces,
        [&](std::int64_t i, Link& link) {
          const Frame frame = job.frame(i);
          link.send(encode_header(frame), frame.payload);
        },
        [&](std::int64_t, Link& link) {
          auto [header, payload] = link.receive();
          job.keep(decode_frame(as_bytes(header), std::move(payload)));
        });
  });
}

}  // namespace

void bench_tcp(Session& session) {
  time_contenders(session, {"chain", 1000, 2048}, 1, 1000);
  time_contenders(session, {"chain", 1000, 2048}, 4, 2000);
  time_contenders(session, {"chain", 8, 2048}, 1, 40'000);
  time_contenders(session, {"chain", 8, 2048}, 4, 40'000);
  for (const int connections : {1, 4})
    session.attempt("tcp fft", [&] { time_big_job(session, connections); });
}

}  // namespace daqpipe::bench
