package axil;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The inputs of a run as C takes them: a sequence is its name repeated, or a null tensor if it is empty. */
final class Inputs {
  final List<String> names = new ArrayList<>();
  final List<Tensor> tensors = new ArrayList<>();

  Inputs(Map<String, ?> inputs) {
    inputs.forEach(this::add);
  }

  private void add(String name, Object input) {
    if (!(input instanceof List)) {
      addTensor(name, input);
    } else if (((List<?>) input).isEmpty()) {
      names.add(name);
      tensors.add(null);
    } else {
      ((List<?>) input).forEach(item -> addTensor(name, item));
    }
  }

  private void addTensor(String name, Object input) {
    if (!(input instanceof Tensor)) {
      String given = input == null ? "null" : "a " + input.getClass().getSimpleName();
      throw new AxilException("input \"" + name + "\" is " + given + ", but must be a Tensor or a list of them");
    }
    names.add(name);
    tensors.add((Tensor) input);
  }
}
