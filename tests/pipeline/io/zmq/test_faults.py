"""Peers that stall, die or send too much. Every stop checks that the ledger balances."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import zmq

from support import PATIENCE, free_endpoint, wait_until
from support.messages import (
    GAP,
    Relay,
    filled,
    peak_megabytes,
    receive,
    receive_to_end,
    sink_counts,
    stalled,
)

LARGE = 1 << 18
SMALL_QUEUES = {"queue_bytes": "1 MiB", "drain_seconds": 30}


def send_series(producer, count, size=LARGE, first=0):
    for number in range(first, first + count):
        producer.send_multipart(filled(number, size))


def stop_and_read(daemon, consumer):
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(receive_to_end, consumer)
        return daemon.stop(), *reading.result()


def test_a_stalled_subscriber_costs_the_other_nothing(daqpipe, zmq_socket):
    sink = {"socket": "pub", "wait_for_subscribers": 2, "end_of_stream": True}
    relay = Relay(sink=sink, limits={"queue_bytes": "256 MiB", "drain_seconds": 30})
    daemon = daqpipe.start(relay.config)
    slow = stalled(zmq_socket, zmq.SUB, relay.output)
    fast = zmq_socket(zmq.SUB, connect=relay.output)
    producer = zmq_socket(zmq.PUSH, connect=relay.input)
    send_series(producer, 300, 1 << 16)
    assert [receive(fast).number for _ in range(300)] == list(range(300))

    # Once it reads again it gets later results, whose sequences show the loss.
    sequences = []
    for number in range(300, 100000):
        while slow.poll(20):
            sequences.append(receive(slow).header.sequence)
        if sequences and sequences[-1] >= 300:
            break
        producer.send_multipart(filled(number))
    assert sequences == sorted(sequences) and len(sequences) < 300
    assert sink_counts(daemon.stop())["dropped"] > 0


@pytest.mark.parametrize("cause", ["one comes late", "both pause"])
def test_subscribers_who_wait_together_lose_nothing(daqpipe, zmq_socket, cause):
    sink = {"socket": "pub", "wait_for_subscribers": 2}
    relay = Relay(sink=sink, limits={"queue_bytes": "256 MiB"})
    daemon = daqpipe.start(relay.config, control=True)
    subscribers = [stalled(zmq_socket, zmq.SUB, relay.output)]
    if cause == "both pause":
        subscribers.append(stalled(zmq_socket, zmq.SUB, relay.output))
    send_series(zmq_socket(zmq.PUSH, connect=relay.input), 40, 1 << 20)
    daemon.wait_for(processed=40)
    time.sleep(2.2)  # Longer than one subscriber may delay another.
    if cause == "one comes late":
        subscribers.append(stalled(zmq_socket, zmq.SUB, relay.output))
    for number in range(40):
        assert [receive(subscriber).number for subscriber in subscribers] == [number] * 2
    assert sink_counts(daemon.stop())["dropped"] == 0


@pytest.mark.resident_memory
def test_a_stalled_viewer_never_slows_a_recorder(daqpipe, zmq_socket):
    relay = Relay(limits={"queue_bytes": "1 MiB", "drain_seconds": 0.2})
    view = free_endpoint()
    relay.config["sinks"].append({"type": "zmq", "bind": view, "wait_for_subscribers": 1})
    daemon, producer, recorder = relay.start(daqpipe, zmq_socket)
    stalled(zmq_socket, zmq.SUB, view)
    for number in range(400):
        producer.send_multipart(filled(number, LARGE))
        assert receive(recorder).number == number
        if number == 0:
            before = peak_megabytes(daemon)
    assert peak_megabytes(daemon) - before < 60
    counts = sink_counts(daemon.stop(), 1)
    assert counts["sent"] + counts["dropped"] + counts["undelivered"] == 400
    assert counts["dropped"] > 300


def test_publishing_to_nobody_is_counted(daqpipe, zmq_socket):
    relay = Relay(sink={"socket": "pub"})
    daemon = daqpipe.start(relay.config, control=True)
    send_series(zmq_socket(zmq.PUSH, connect=relay.input), 5, 4)
    daemon.wait_for(processed=5)
    counts = sink_counts(daemon.stop())
    assert (counts["sent"], counts["dropped"]) == (0, 5)


@pytest.mark.parametrize("reader", ["stalled", "absent"])
def test_a_stop_reports_what_a_reader_never_got(daqpipe, zmq_socket, reader):
    relay = Relay(limits={"drain_seconds": 0.3})
    daemon = daqpipe.start(relay.config, control=True)
    if reader == "stalled":
        stalled(zmq_socket, zmq.PULL, relay.output)
    send_series(zmq_socket(zmq.PUSH, connect=relay.input), 100)
    daemon.wait_for(processed=100)
    counts = sink_counts(daemon.stop())
    assert counts["sent"] + counts["undelivered"] == 100
    assert counts["undelivered"] > 50 and counts["dropped"] == 0


def test_small_results_reach_a_slow_reader_or_are_reported(daqpipe, zmq_socket):
    relay = Relay(limits={"drain_seconds": 0.2})
    daemon = daqpipe.start(relay.config, control=True)
    consumer = stalled(zmq_socket, zmq.PULL, relay.output)
    producer = zmq_socket(zmq.PUSH, connect=relay.input)
    send_series(producer, 5000, 2048)
    daemon.wait_for(processed=5000)
    counts = sink_counts(daemon.stop())
    assert counts["sent"] + counts["undelivered"] == 5000 > counts["sent"]
    assert [receive(consumer).number for _ in range(counts["sent"])] == list(range(counts["sent"]))


@pytest.mark.resident_memory
def test_block_holds_the_producer_back_in_bounded_memory(daqpipe, zmq_socket):
    relay = Relay(limits=SMALL_QUEUES)
    daemon = daqpipe.start(relay.config)
    before = peak_megabytes(daemon)
    producer = zmq_socket(zmq.PUSH, connect=relay.input, sndhwm=1)
    sent = 0
    while producer.poll(500 if sent > 4 else None, zmq.POLLOUT) and sent < 500:
        producer.send_multipart(filled(sent, 1 << 20))
        sent += 1
    assert sent < 500 and peak_megabytes(daemon) - before < 250
    consumer = zmq_socket(zmq.PULL, connect=relay.output)
    assert [receive(consumer).number for _ in range(sent)] == list(range(sent))
    assert daemon.stop()["dropped"] == 0


@pytest.mark.parametrize("policy", ["drop_oldest", "drop_newest"])
@pytest.mark.parametrize("place", ["source", "sink"])
def test_overload_drops_by_the_policy_and_counts(daqpipe, zmq_socket, place, policy):
    relay = Relay(sink={"end_of_stream": True}, limits=SMALL_QUEUES)
    getattr(relay, place)["overflow"] = policy
    daemon = daqpipe.start(relay.config, control=True)
    producer = zmq_socket(zmq.PUSH, connect=relay.input)
    send_series(producer, 200)
    wait_until(lambda: sink_counts(daemon.status())["queued_bytes"] >= 3 * LARGE, "a full sink")
    send_series(producer, 200, first=200)
    daemon.wait_for(**{"received" if place == "source" else "processed": 400})
    summary, results, _ = stop_and_read(daemon, zmq_socket(zmq.PULL, connect=relay.output))
    numbers = [result.number for result in results]
    dropped = (summary if place == "source" else sink_counts(summary))["dropped"]
    assert len(numbers) + dropped == 400 and dropped > 0 and numbers == sorted(numbers)
    if policy == "drop_oldest":
        assert numbers[-1] == 399
    else:
        assert numbers[0] == 0 and numbers[-1] < 399
    if place == "source" and policy == "drop_oldest":
        assert any(result.header.flags & GAP for result in results)


def test_producer_and_consumer_may_come_late_die_and_return(daqpipe, zmq_socket):
    source, sink = free_endpoint(), free_endpoint()
    by_name = source.replace("127.0.0.1", "localhost")
    daemon = daqpipe.start(Relay({"connect": by_name}, {"connect": sink}).config)
    for absence in (0.5, 0, 0):
        with zmq.Context() as context:
            producer, consumer = context.socket(zmq.PUSH), context.socket(zmq.PULL)
            for peer, endpoint in ((producer, source), (consumer, sink)):
                peer.linger, peer.rcvtimeo, peer.sndtimeo = 0, PATIENCE * 1000, PATIENCE * 1000
                peer.bind(endpoint)
            send_series(producer, 10, 4)
            assert [receive(consumer).number for _ in range(10)] == list(range(10))
            context.destroy()
        time.sleep(absence)  # Long enough to be mistaken for a link that libzmq has given up.
    summary = daemon.stop()
    assert (summary["processed"], summary["rejected"], summary["missed"]) == (30, 0, 0)


@pytest.mark.parametrize(("ours", "theirs"), [("bind", "connect"), ("connect", "bind")])
def test_a_part_that_libzmq_refuses_is_counted(daqpipe, zmq_socket, ours, theirs):
    source = free_endpoint()
    relay = Relay({ours: source}, limits={"frame_bytes": "1 MiB"})
    daemon = daqpipe.start(relay.config, control=True)
    consumer = zmq_socket(zmq.PULL, connect=relay.output)
    producer = zmq_socket(zmq.PUSH, **{theirs: source})
    producer.send_multipart(filled(0))
    receive(consumer)
    producer.send(bytes(65 << 20), copy=False)
    daemon.wait_for(rejected=1)
    # The refusal is counted before the connection has gone, and PUSH loses what it puts on that.
    wait_until(lambda: producer.send_multipart(filled(1)) or consumer.poll(200), "a new connection")
    assert receive(consumer).number == 1
    assert daemon.stop()["rejected"] == 1


@pytest.mark.parametrize(("ours", "theirs"), [("bind", "connect"), ("connect", "bind")])
def test_the_wrong_socket_type_is_explained(daqpipe, zmq_socket, ours, theirs):
    source = free_endpoint()
    daemon = daqpipe.start(Relay({ours: source}).config)
    zmq_socket(zmq.PUB, **{theirs: source})

    def explained():
        # A peer that hangs up first shows us no type, and never tries again.
        if theirs == "connect":
            zmq_socket(zmq.PUB, connect=source)
        return "matching socket type" in daemon.stderr

    wait_until(explained, "the explanation")
    assert daemon.stop()["received"] == 0


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_an_endpoint_in_use_stays_with_its_owner(daqpipe, zmq_socket, tmp_path, transport):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{tmp_path}/in"
    owner = zmq_socket(zmq.PULL, bind=endpoint)
    second = daqpipe.run("run", daqpipe.config(Relay({"bind": endpoint}).config), status=1)
    assert endpoint in second.stderr and "in use" in second.stderr
    zmq_socket(zmq.PUSH, connect=endpoint).send(b"still mine")
    assert owner.recv() == b"still mine"


def test_an_ipc_path_never_replaces_a_file_and_is_cleared_away(daqpipe, tmp_path):
    path = tmp_path / "in"
    config = Relay({"bind": f"ipc://{path}"}).config
    path.write_text("precious")
    assert "not a socket" in daqpipe.run("run", daqpipe.config(config), status=1).stderr
    assert path.read_text() == "precious"
    path.unlink()
    daqpipe.start(config).kill()
    assert path.is_socket()
    daqpipe.start(config).stop()
    wait_until(lambda: not path.exists())


@pytest.mark.parametrize("policy", ["block", "drop_oldest", "drop_newest"])
def test_input_at_twice_the_rate_of_output(daqpipe, zmq_socket, policy):
    relay = Relay({"overflow": policy}, {"end_of_stream": True}, limits=SMALL_QUEUES)
    daemon = daqpipe.start(relay.config, control=True)
    producer = zmq_socket(zmq.PUSH, connect=relay.input)
    consumer = stalled(zmq_socket, zmq.PULL, relay.output)
    numbers = []
    for number in range(0, 400, 2):
        for sequence in (number, number + 1):
            producer.send_multipart(filled(sequence, 1 << 20))
        if policy != "block":
            daemon.wait_for(received=number + 2)
        numbers.append(receive(consumer).number)
    while policy == "block" and len(numbers) < 400:
        numbers.append(receive(consumer).number)
    summary, rest, _ = stop_and_read(daemon, consumer)
    numbers += [result.number for result in rest]
    assert summary["received"] == 400 == len(numbers) + summary["dropped"]
    assert numbers == sorted(set(numbers)) and (summary["dropped"] == 0) == (policy == "block")
