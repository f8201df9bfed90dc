package axil;

import static axil.CApi.*;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Named tensors in order, such as the outputs of a run. Closing closes them all. A sequence NAME comes as NAME/0,
 * NAME/1 and so on, and an absent optional is left out.
 */
public final class Tensors implements AutoCloseable {
  private final List<String> names;
  private final List<Tensor> tensors = new ArrayList<>();

  private Tensors(long list, List<String> names) {
    this.names = names;
    while (tensors.size() < names.size()) {
      tensors.add(Tensor.adopt(Call.result(tensor -> axil_list_get(list, tensors.size(), tensor))));
    }
  }

  /** Takes over an axil_list. Its names are read unless they are given. */
  static Tensors adopt(long list, List<String> names) {
    try {
      return new Tensors(list, names != null ? names : Call.untilNull(i -> axil_list_name(list, i), Call::textAt));
    } finally {
      axil_list_free(list);
    }
  }

  /** What a function leaves in its last argument. */
  static Tensors resultOf(ToLongFunction<long[]> function) {
    return adopt(Call.result(function), null);
  }

  public int size() {
    return tensors.size();
  }

  public List<String> names() {
    return names;
  }

  public Tensor get(int index) {
    return tensors.get(index);
  }

  public Tensor get(String name) {
    int index = names.indexOf(name);
    if (index < 0) {
      throw new AxilException("there is no tensor \"" + name + "\" among " + names);
    }
    return tensors.get(index);
  }

  /** The items of a sequence. */
  public List<Tensor> sequence(String name) {
    List<Tensor> items = new ArrayList<>();
    int first = names.indexOf(name + "/0");
    for (int i = first; first >= 0 && i < size() && names.get(i).equals(name + "/" + items.size()); i++) {
      items.add(tensors.get(i));
    }
    return items;
  }

  /** The same tensors, which may go into another run. */
  public Map<String, Tensor> asMap() {
    Map<String, Tensor> map = new LinkedHashMap<>();
    for (int i = 0; i < size(); i++) {
      map.put(names.get(i), tensors.get(i));
    }
    return map;
  }

  @Override
  public void close() {
    tensors.forEach(Tensor::close);
  }

  @Override
  public String toString() {
    return asMap().toString();
  }
}
