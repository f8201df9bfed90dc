package axil;

import static axil.CApi.*;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A model together with the state that it carries from run to run, such as the memory of an LSTM or a decoder's cache.
 * The state starts as zeros, and a cache as empty. A session serves one thread at a time, and refuses a second.
 */
public final class Session implements AutoCloseable {
  private final Handle handle;
  private final Runner runner;
  private final Map<String, String> pairs = new TreeMap<>();

  /** Takes over an axil_session. */
  Session(long session) {
    handle = new Handle("session", session, CApi::axil_session_free);
    runner =
        new Runner(
            handle, i -> axil_session_input(session, i), i -> axil_session_output(session, i), CApi::axil_session_run);
    for (StructReader pair : Call.untilNull(i -> axil_session_pair(session, i), StructReader::new)) {
      pairs.put(pair.text(), pair.text());
    }
  }

  /** The model's, without the state. */
  public List<Value> inputs() {
    return runner.inputs;
  }

  public List<Value> outputs() {
    return runner.outputs;
  }

  /** For each output that is state, the input that it feeds in the next run. */
  public Map<String, String> pairs() {
    return Collections.unmodifiableMap(pairs);
  }

  /** As {@link Model#run}, with all but the state. A run that fails or is cancelled leaves the state as it was. */
  public Tensors run(Tensor... given) {
    return runner.run(given);
  }

  public Tensors run(Map<String, ?> given) {
    return run(given, null);
  }

  public Tensors run(Map<String, ?> given, Duration timeout) {
    return runner.run(given, timeout);
  }

  /** A copy of the state, by the names of its inputs. What has been neither run nor set is left out. */
  public Tensors state() {
    try (Call call = new Call()) {
      return Tensors.resultOf(list -> axil_session_state(call.use(handle), list));
    }
  }

  /** Replaces the parts that `state` names with copies of its tensors. */
  public void setState(Map<String, Tensor> state) {
    try (Call call = new Call()) {
      long[] names = call.texts(state.keySet());
      Call.check(axil_session_set_state(call.use(handle), names, call.use(state.values()), names.length));
    }
  }

  /** Back to the start. */
  public void reset() {
    try (Call call = new Call()) {
      Call.check(axil_session_reset(call.use(handle)));
    }
  }

  /** A session with the same state, which goes its own way from here. */
  public Session copy() {
    try (Call call = new Call()) {
      return new Session(Call.result(copy -> axil_session_copy(call.use(handle), copy)));
    }
  }

  /** Keeps the first `length` positions of each cache. Throws if any state cannot be taken back like that. */
  public void truncate(long length) {
    try (Call call = new Call()) {
      Call.check(axil_session_truncate(call.use(handle), length));
    }
  }

  @Override
  public void close() {
    handle.close();
  }
}
