package axil;

import static axil.CApi.*;
import static java.util.stream.Collectors.toUnmodifiableList;

import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;

/** Runs a model or a session. It knows their names in advance, which spares each run some calls into C. */
final class Runner {
  /** As axil_model_run_with. */
  interface Function {
    long run(long owner, long[] names, long[] inputs, long count, long options, long[] outputs);
  }

  final List<Value> inputs;
  final List<Value> outputs;
  private final Handle handle;
  private final Function function;
  /** These live as long as the handle. */
  private final Map<String, Long> addressesOfNames = new HashMap<>();
  /** Null if a sequence or an optional makes them differ from run to run. */
  private final List<String> outputNames;

  Runner(Handle handle, LongUnaryOperator inputAt, LongUnaryOperator outputAt, Function function) {
    this.handle = handle;
    this.function = function;
    inputs = Call.untilNull(inputAt, Value::new);
    outputs = Call.untilNull(outputAt, Value::new);
    for (int i = 0; i < inputs.size(); i++) {
      addressesOfNames.put(inputs.get(i).name(), axil_value_name(inputAt.applyAsLong(i)));
    }
    boolean namesVary = outputs.stream().anyMatch(output -> output.isSequence() || output.isOptional());
    outputNames = namesVary ? null : outputs.stream().map(Value::name).collect(toUnmodifiableList());
  }

  Tensors run(Tensor[] given) {
    if (given.length != inputs.size()) {
      throw new AxilException("got " + given.length + " tensors, but the inputs are " + inputs);
    }
    Map<String, Tensor> named = new LinkedHashMap<>();
    for (int i = 0; i < given.length; i++) {
      named.put(inputs.get(i).name(), given[i]);
    }
    return run(named, null);
  }

  Tensors run(Map<String, ?> given, Duration timeout) {
    Inputs flat = new Inputs(given);
    try (Call call = new Call()) {
      long owner = call.use(handle);
      long[] names = Call.each(flat.names, name -> addressOf(name, call));
      long[] tensors = call.use(flat.tensors);
      long options = Interrupt.options(call, timeout);
      long results = Call.result(list -> function.run(owner, names, tensors, names.length, options, list));
      return Tensors.adopt(results, outputNames);
    }
  }

  private long addressOf(String name, Call call) {
    Long known = addressesOfNames.get(name);
    return known == null ? call.text(name) : known;
  }
}
