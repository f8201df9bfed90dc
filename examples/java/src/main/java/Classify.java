import axil.Model;
import axil.Tensor;
import axil.Tensors;
import java.nio.file.Path;

/**
 * Draws a ring, and asks the example model what it sees.
 *
 * <p>usage: mvn -q compile exec:java -Dexec.args=../shapes/model.onnx
 */
public class Classify {
  public static void main(String[] args) {
    float[] pixels = new float[3 * 32 * 32];
    for (int i = 0; i < pixels.length; i++) {
      pixels[i] = Math.abs(Math.hypot(i % 32 - 15.5, i / 32 % 32 - 15.5) - 9) < 2.5 ? 1 : 0;
    }

    try (Model model = Model.load(Path.of(args[0]));
        Tensor picture = Tensor.of(pixels, 1, 3, 32, 32);
        Tensors outputs = model.run(picture)) {
      for (float probability : outputs.get("probabilities").toFloatArray()) {
        System.out.println(probability);
      }
    }
  }
}
