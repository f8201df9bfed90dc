import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.shape.tensorops.TensorArray;
import org.nd4j.linalg.api.ops.impl.transforms.Assert;
import org.nd4j.linalg.factory.Nd4j;

/** SameDiff's conditionals, loops and tensor arrays. */
final class FlowCases extends GraphCases {
  FlowCases(Recorder recorder) {
    super(recorder);
  }

  /** Holds if x has only positive elements. */
  private SDVariable positive(SDVariable x) {
    return new Assert(sd, x.min().gt(0)).outputVariable();
  }

  private static SDVariable after(SDVariable earlier, SDVariable result) {
    result.addControlDependency(earlier);
    return result;
  }

  private void assertions() {
    asserting("assert", () -> after(positive(within(1, 2, 2, 3)), x(2, 3).mul(2)));
    asserting("assert_with_message", () -> {
      SDVariable x = within(1, 2, 2, 3);
      SDVariable holds = x.min().gt(0);
      Assert assertion = new Assert(sd, holds);
      sd.addArgsFor(all(holds, sd.constant(Nd4j.scalar("x must be positive"))), assertion);
      return after(assertion.outputVariable(), x.mul(2));
    });
    asserting("assert_through_others", () -> after(after(positive(within(1, 2, 2, 3)), x(2).neg()), x(2, 3).mul(2)).add(1));
    asserting("assert_in_branch", () -> {
      SDVariable x = within(1, 2, 2, 3);
      return sd.ifCond(s -> x.sum().lt(100), s -> after(positive(x), x.mul(2)), s -> x.neg());
    });
    asserting("assert_in_loop", () -> sd.whileLoop(all(within(1, 2, 2, 3), sd.constant(0f)), (s, v) -> v[1].lt(2),
        (s, v) -> all(after(positive(v[0]), v[0].mul(2)), v[1].add(1)))[0]);
    asserting("assert_that_nothing_waits_for", () -> {
      SDVariable x = within(1, 2, 2, 3);
      positive(x);
      return x.mul(2);
    });
  }

  void record() {
    assertions();
    for (int sign : new int[] {-1, 1}) {
      String suffix = sign > 0 ? "_true" : "_false";
      one("if" + suffix, () -> {
        SDVariable x = within(sign, 2 * sign, 2, 3);
        SDVariable weights = w(3, 3);
        return sd.ifCond(s -> x.sum().gt(0), s -> x.mmul(weights), s -> s.math.abs(x).add(1));
      });
      one("nested_if" + suffix, () -> {
        SDVariable x = within(1, 2, 2, 3);
        SDVariable y = within(sign, 2 * sign, 2, 3);
        return sd.ifCond("outer", s -> x.sum().gt(0),
            s -> s.ifCond("inner", t -> y.sum().gt(0), t -> x.add(y), t -> x.mul(y)), s -> x.neg());
      });
    }
    for (int count : new int[] {0, 4}) {
      many("loop_" + count, () -> {
        SDVariable limit = input(Nd4j.scalar((float) count));
        SDVariable weights = w(3, 3);
        return sd.whileLoop(all(sd.constant(0f), x(2, 3)), (s, v) -> v[0].lt(limit),
            (s, v) -> all(v[0].add(1), s.math.tanh(v[1].mmul(weights))));
      });
    }
    // The sum of 3 + 2 + 1, 2 + 1 and 1.
    stated("nested_loop", () -> sd.whileLoop("outer", all(input(Nd4j.scalar(3f)), sd.constant(0f)), (s, v) -> v[0].gt(0),
        (s, v) -> all(v[0].sub(1), v[1].add(s.whileLoop("inner", all(v[0], s.constant(0f)), (t, u) -> u[0].gt(0),
            (t, u) -> all(u[0].sub(1), u[1].add(u[0])))[1])))[1], in -> Nd4j.scalar(10f));
    many("if_in_loop", () -> sd.whileLoop("loop", all(input(Nd4j.scalar(4f)), input(Nd4j.scalar(1f))), (s, v) -> v[0].gt(0),
        (s, v) -> all(v[0].sub(1), s.ifCond("if", t -> v[0].gt(2), t -> v[1].mul(3), t -> v[1].add(1)))));
    one("loop_in_if", () -> {
      SDVariable x = input(Nd4j.scalar(3f));
      return sd.ifCond("if", s -> x.gt(0),
          s -> s.whileLoop("loop", all(x.add(0)), (t, v) -> v[0].lt(20), (t, v) -> all(v[0].mul(2)))[0], s -> x.neg());
    });
    many("growing_loop", () -> sd.whileLoop(all(input(Nd4j.scalar(3f)), x(2)), (s, v) -> v[0].gt(0),
        (s, v) -> all(v[0].sub(1), s.concat(0, v[1], v[1].mul(2)))));
    one("control_dependency", () -> {
      SDVariable x = x(2, 3);
      SDVariable first = x.add(1);
      SDVariable second = x.mul(2);
      second.addControlDependency(first);
      return second;
    });
    one("tensor_array_stack", () -> {
      TensorArray array = sd.tensorArray(DataType.FLOAT);
      SDVariable first = array.write(array.getVar(), 0, x(3).add(0));
      return array.stack(array.write(first, 1, x(3).add(0)));
    });
    one("tensor_array_gather", () -> {
      TensorArray array = sd.tensorArray(DataType.FLOAT);
      return array.gather(array.unstack(array.getVar(), x(3, 2).add(0)), 2, 0);
    });
    many("tensor_array_read", () -> {
      TensorArray array = sd.tensorArray(DataType.FLOAT);
      SDVariable first = array.write(array.getVar(), 1, x(3).add(0));
      SDVariable second = array.write(first, 0, x(3).add(0));
      SDVariable read = array.read(1);
      SDVariable joined = array.concat(second);
      read.addControlDependency(second);
      joined.addControlDependency(second);
      return all(read, joined);
    });
    stated("tensor_array_in_loop", () -> {
      TensorArray array = sd.tensorArray(DataType.FLOAT);
      SDVariable[] last = sd.whileLoop(all(sd.constant(0), x(2), array.getVar()), (s, v) -> v[0].lt(3),
          (s, v) -> all(v[0].add(1), v[1].mul(2), array.write(v[2], v[0], v[1])));
      return array.stack(last[2]);
    }, in -> Nd4j.stack(0, in[0], in[0].mul(2), in[0].mul(4)));
  }
}
