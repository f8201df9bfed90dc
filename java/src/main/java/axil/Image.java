package axil;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.FontMetrics;
import java.awt.Graphics2D;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ComponentColorModel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;

/**
 * MXNet's functions for pictures, which are arrays of uint8 in the shape (height, width, channels). Java's ImageIO
 * decodes them. As in MXNet, alpha is dropped and a photograph's EXIF orientation is not applied.
 */
public final class Image {
  private static final int GREY = 0;
  private static final int COLOUR = 1;
  private static final int BILINEAR = 1;

  private Image() {}

  /** As red, green and blue. */
  public static NDArray imRead(String path) {
    return imRead(path, COLOUR, true);
  }

  /** `flag` is 0 for grey and 1 for colour, which has blue first unless `toRgb` is set. */
  public static NDArray imRead(String path, int flag, boolean toRgb) {
    return toArray(ObjectDetector.loadImageFromFile(path), flag, toRgb);
  }

  public static NDArray imDecode(byte[] file) {
    return imDecode(file, COLOUR, true);
  }

  public static NDArray imDecode(byte[] file, int flag, boolean toRgb) {
    return imDecode(new ByteArrayInputStream(file), flag, toRgb);
  }

  public static NDArray imDecode(InputStream file) {
    return imDecode(file, COLOUR, true);
  }

  public static NDArray imDecode(InputStream file, int flag, boolean toRgb) {
    try {
      BufferedImage picture = ImageIO.read(file);
      if (picture == null) {
        throw new AxilException("the bytes are not a picture that Java reads");
      }
      return toArray(picture, flag, toRgb);
    } catch (IOException e) {
      throw new AxilException("cannot decode the picture: " + e.getMessage(), e);
    }
  }

  /** Bilinear, without antialiasing. */
  public static NDArray imResize(NDArray picture, int width, int height) {
    return imResize(picture, width, height, null);
  }

  /** `interpolation` is OpenCV's number for it, or null for bilinear. */
  public static NDArray imResize(NDArray picture, int width, int height, Integer interpolation) {
    Map<String, ?> parameters =
        Map.of("size", new Shape(width, height), "interp", interpolation == null ? BILINEAR : interpolation);
    return NDArray.invoke("_image_resize", parameters, picture)[0];
  }

  /** A copy of the part whose top left corner is at (x, y). */
  public static NDArray fixedCrop(NDArray picture, int x, int y, int width, int height) {
    return NDArray.slice(picture, new Shape(y, x), new Shape(y + height, x + width), null, null)[0];
  }

  /** Takes grey, or red, green and blue. */
  public static BufferedImage toImage(NDArray picture) {
    Shape shape = picture.shape();
    if (picture.dtype() != DType.UInt8 || shape.length() != 3 || (shape.get(2) != 1 && shape.get(2) != 3)) {
      throw new AxilException("a picture is uint8 of (height, width, 1 or 3), not " + picture.dtype() + " of " + shape);
    }
    int[] samples = picture.toInt32Array();
    int channels = shape.get(2);
    int step = channels == 1 ? 0 : 1;
    int[] pixels = new int[samples.length / channels];
    for (int i = 0; i < pixels.length; i++) {
      int red = i * channels;
      pixels[i] = pack(samples[red], samples[red + step], samples[red + 2 * step]);
    }
    BufferedImage image = new BufferedImage(shape.get(1), shape.get(0), BufferedImage.TYPE_INT_RGB);
    image.setRGB(0, 0, image.getWidth(), image.getHeight(), pixels, 0, image.getWidth());
    return image;
  }

  /** Each box has "xmin", "ymin", "xmax" and "ymax" in pixels. `names` has a caption for each, or is null. */
  public static void drawBoundingBox(BufferedImage image, List<Map<String, Integer>> boxes, List<String> names) {
    Graphics2D canvas = image.createGraphics();
    try {
      canvas.setStroke(new BasicStroke(3));
      for (int i = 0; i < boxes.size(); i++) {
        Map<String, Integer> box = boxes.get(i);
        int left = box.get("xmin");
        int top = box.get("ymin");
        canvas.setColor(Color.getHSBColor(0.38f * i, 0.9f, 0.7f)); // Neighbours get hues that lie far apart.
        canvas.drawRect(left, top, box.get("xmax") - left, box.get("ymax") - top);
        if (names != null) {
          drawCaption(canvas, names.get(i), left, top);
        }
      }
    } finally {
      canvas.dispose();
    }
  }

  /** Above the box, or inside it where there is no room. */
  private static void drawCaption(Graphics2D canvas, String caption, int left, int boxTop) {
    FontMetrics font = canvas.getFontMetrics();
    int top = Math.max(boxTop - font.getHeight(), 0);
    canvas.fillRect(left, top, font.stringWidth(caption), font.getHeight());
    canvas.setColor(Color.WHITE);
    canvas.drawString(caption, left, top + font.getAscent());
  }

  private static NDArray toArray(BufferedImage picture, int flag, boolean toRgb) {
    if (flag != GREY && flag != COLOUR) {
      throw new AxilException("flag is 0 for grey or 1 for colour, not " + flag);
    }
    int[] pixels = pixelsOf(picture);
    int channels = flag == GREY ? 1 : 3;
    byte[] samples = new byte[Math.multiplyExact(pixels.length, channels)];
    for (int i = 0; i < pixels.length; i++) {
      int red = pixels[i] >> 16 & 0xff;
      int green = pixels[i] >> 8 & 0xff;
      int blue = pixels[i] & 0xff;
      if (flag == GREY) {
        samples[i] = (byte) Math.round(0.299 * red + 0.587 * green + 0.114 * blue); // The luma of BT.601.
      } else {
        samples[3 * i] = (byte) (toRgb ? red : blue);
        samples[3 * i + 1] = (byte) green;
        samples[3 * i + 2] = (byte) (toRgb ? blue : red);
      }
    }
    return new NDArray(Tensor.fromBytes(DType.UInt8, samples, picture.getHeight(), picture.getWidth(), channels));
  }

  /** Java takes grey to be linear light, so getRGB would brighten it. */
  private static int[] pixelsOf(BufferedImage picture) {
    int width = picture.getWidth();
    int height = picture.getHeight();
    boolean isGrey = picture.getColorModel().getColorSpace().getType() == ColorSpace.TYPE_GRAY;
    if (!isGrey || !(picture.getColorModel() instanceof ComponentColorModel)) {
      return picture.getRGB(0, 0, width, height, null, 0, width);
    }
    int[] pixels = picture.getRaster().getSamples(0, 0, width, height, 0, (int[]) null);
    int surplusBits = Math.max(picture.getColorModel().getComponentSize(0) - 8, 0);
    for (int i = 0; i < pixels.length; i++) {
      int grey = pixels[i] >> surplusBits;
      pixels[i] = pack(grey, grey, grey);
    }
    return pixels;
  }

  private static int pack(int red, int green, int blue) {
    return red << 16 | green << 8 | blue;
  }
}
