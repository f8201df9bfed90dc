package axil;

import static axil.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.*;

import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;

class ImageTest {
  static byte[] png(int type, int width, int height, int... samples) throws IOException {
    BufferedImage image = new BufferedImage(width, height, type);
    image.getRaster().setPixels(0, 0, width, height, samples);
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    ImageIO.write(image, "png", file);
    return file.toByteArray();
  }

  static void assertPixels(NDArray picture, Shape shape, int... samples) {
    assertEquals(List.of(DType.UInt8, shape), List.of(picture.dtype(), picture.shape()));
    assertArrayEquals(samples, picture.toInt32Array());
  }

  @Test
  void decodesInEachOrderOfChannels() throws IOException {
    byte[] file = png(BufferedImage.TYPE_INT_ARGB, 2, 1, 200, 100, 50, 255, 1, 2, 3, 128);
    assertPixels(Image.imDecode(file), new Shape(1, 2, 3), 200, 100, 50, 1, 2, 3);
    assertPixels(Image.imDecode(file, 1, false), new Shape(1, 2, 3), 50, 100, 200, 3, 2, 1);
    assertPixels(Image.imDecode(file, 0, true), new Shape(1, 2, 1), 124, 2);
    assertEquals(3, Image.imRead("../examples/shapes/picture.png").shape().get(2));
    assertRefused("not a picture", () -> Image.imDecode(new byte[9]));
    assertRefused("absent.png", () -> Image.imRead("absent.png"));
  }

  @Test
  void greyKeepsItsValues() throws IOException {
    assertPixels(Image.imDecode(png(BufferedImage.TYPE_BYTE_GRAY, 1, 1, 100)), new Shape(1, 1, 3), 100, 100, 100);
    assertPixels(Image.imDecode(png(BufferedImage.TYPE_USHORT_GRAY, 1, 1, 0x6480), 0, true), new Shape(1, 1, 1), 100);
  }

  @Test
  void resizesAndCrops() throws IOException {
    NDArray picture = Image.imDecode(png(BufferedImage.TYPE_BYTE_GRAY, 2, 2, 0, 100, 40, 220), 0, true);
    assertPixels(Image.imResize(picture, 4, 1, null), new Shape(1, 4, 1), 20, 55, 125, 160);
    assertPixels(Image.imResize(picture, 4, 1, 0), new Shape(1, 4, 1), 0, 0, 100, 100);
    assertPixels(Image.fixedCrop(picture, 1, 0, 1, 2), new Shape(2, 1, 1), 100, 220);
  }

  @Test
  void becomesABufferedImageToDrawOn() throws IOException {
    BufferedImage dot = Image.toImage(Image.imDecode(png(BufferedImage.TYPE_INT_RGB, 1, 1, 0xc8, 0x64, 0x32)));
    assertEquals(0xffc86432, dot.getRGB(0, 0));
    assertRefused("float32", () -> Image.toImage(NDArrayTest.counting(1, 1, 3)));

    BufferedImage black = new BufferedImage(40, 40, BufferedImage.TYPE_INT_RGB);
    Image.drawBoundingBox(black, List.of(Map.of("xmin", 5, "xmax", 30, "ymin", 10, "ymax", 35)), null);
    assertNotEquals(0xff000000, black.getRGB(30, 20));
    assertEquals(0xff000000, black.getRGB(20, 20));
  }
}
