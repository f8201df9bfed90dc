package axil;

import static java.util.stream.Collectors.toList;

import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import javax.imageio.ImageIO;

/**
 * Finds objects in pictures. The model gives rows of class, score and corners, either in one output, as
 * MultiBoxDetection does, or in three, as GluonCV's models do. Class names come from its synset.txt, and without
 * one they are numbers.
 */
@SuppressWarnings("try") // A ResourceScope does its work unmentioned.
public final class ObjectDetector implements AutoCloseable {
  private static final int FIELDS = 6;

  private final Predictor predictor;

  /** The arguments are those of {@link Predictor}. */
  public ObjectDetector(String modelPathPrefix, List<DataDesc> inputDescriptors, List<Context> contexts, int epoch) {
    predictor = new Predictor(modelPathPrefix, inputDescriptors, contexts, epoch);
  }

  public ObjectDetector(String path) {
    predictor = new Predictor(path);
  }

  /** The best objects, as the only entry of a list. */
  public List<List<ObjectDetectorOutput>> imageObjectDetect(BufferedImage image, int topK) {
    return imageBatchObjectDetect(List.of(image), topK);
  }

  /** The pictures are resized to the input, and go in as red, green and blue from 0 to 255. */
  public List<List<ObjectDetectorOutput>> imageBatchObjectDetect(List<BufferedImage> images, int topK) {
    if (images.isEmpty()) {
      return List.of();
    }
    DataDesc input = predictor.getInputs().get(0);
    Shape shape = input.getShape();
    if (shape == null || shape.length() != 4) {
      throw new AxilException("pictures do not fit " + input);
    }
    boolean channelsLast = input.getLayout().equals("NHWC");
    int height = sizeOr(shape.get(channelsLast ? 1 : 2), images.get(0).getHeight());
    int width = sizeOr(shape.get(channelsLast ? 2 : 3), images.get(0).getWidth());
    try (ResourceScope scope = new ResourceScope()) {
      NDArray batch = NDArray.zeros(new Shape(images.size(), 3, height, width), null, DType.Float32);
      for (int i = 0; i < images.size(); i++) {
        batch.slice(i).set(planesOf(reshapeImage(images.get(i), width, height)));
      }
      if (channelsLast) {
        batch = NDArray.transpose(batch, new Shape(0, 2, 3, 1), null)[0];
      }
      return objectDetectWithNDArray(List.of(Fitting.convert(batch, input.getDType(), input)), topK);
    }
  }

  /** For each picture of the batch, its best objects, best first. */
  public List<List<ObjectDetectorOutput>> objectDetectWithNDArray(List<NDArray> input, int topK) {
    if (topK < 0) {
      throw new AxilException("topK must not be negative, but is " + topK);
    }
    try (ResourceScope scope = new ResourceScope()) {
      NDArray rows = rowsOf(predictor.predictWithNDArray(input));
      List<List<ObjectDetectorOutput>> found = new ArrayList<>();
      for (int i = 0; i < rows.shape().head(); i++) {
        found.add(best(rows.at(i).toArray(), topK));
      }
      return found;
    }
  }

  @Override
  public void close() {
    predictor.close();
  }

  public static BufferedImage loadImageFromFile(String path) {
    try {
      BufferedImage image = ImageIO.read(new File(path));
      if (image == null) {
        throw new AxilException("\"" + path + "\" is not a picture that Java reads");
      }
      return image;
    } catch (IOException e) {
      throw new AxilException("cannot read \"" + path + "\": " + e.getMessage(), e);
    }
  }

  public static List<BufferedImage> loadInputBatch(List<String> paths) {
    return paths.stream().map(ObjectDetector::loadImageFromFile).collect(toList());
  }

  /** Resizes bilinearly, with no cropping. */
  public static BufferedImage reshapeImage(BufferedImage image, int width, int height) {
    BufferedImage resized = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = resized.createGraphics();
    canvas.setRenderingHint(RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BILINEAR);
    canvas.drawImage(image, 0, 0, width, height, null);
    canvas.dispose();
    return resized;
  }

  /** Planes of red, green and blue from 0 to 255. The shape is (3, height, width), with or without a 1 in front. */
  public static NDArray bufferedImageToPixels(BufferedImage image, Shape shape) {
    Shape own = new Shape(1, 3, image.getHeight(), image.getWidth());
    if (!shape.equals(own) && !shape.equals(own.drop(1))) {
      throw new AxilException("the picture is " + own.drop(1) + ", not " + shape);
    }
    return new NDArray(planesOf(image), shape, Context.cpu());
  }

  private static float[] planesOf(BufferedImage image) {
    int[] pixels = image.getRGB(0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth());
    float[] planes = new float[3 * pixels.length];
    for (int channel = 0; channel < 3; channel++) {
      for (int i = 0; i < pixels.length; i++) {
        planes[channel * pixels.length + i] = (pixels[i] >> (16 - 8 * channel)) & 0xff;
      }
    }
    return planes;
  }

  private static int sizeOr(int size, int otherwise) {
    return size == Shape.ANY ? otherwise : size;
  }

  /** As (pictures, objects, FIELDS). */
  private static NDArray rowsOf(List<NDArray> outputs) {
    List<Integer> widths =
        outputs.stream().map(NDArray::shape).map(shape -> shape.length() == 3 ? shape.get(2) : 0).collect(toList());
    if (widths.equals(List.of(1, 1, 4))) {
      return NDArray.concat(outputs.toArray(NDArray[]::new), 3, 2, null)[0];
    }
    if (!widths.contains(FIELDS)) {
      List<Shape> shapes = outputs.stream().map(NDArray::shape).collect(toList());
      throw new AxilException(
          AxilException.Kind.MODEL, "no output holds rows of class, score and four corners: they are " + shapes);
    }
    return outputs.get(widths.indexOf(FIELDS));
  }

  private List<ObjectDetectorOutput> best(float[] rows, int count) {
    List<ObjectDetectorOutput> objects = new ArrayList<>();
    for (int at = 0; at < rows.length; at += FIELDS) {
      if (rows[at] >= 0) { // A row that is not used has the class -1.
        float[] corners = Arrays.copyOfRange(rows, at + 2, at + FIELDS);
        objects.add(new ObjectDetectorOutput(className((int) rows[at]), rows[at + 1], corners));
      }
    }
    objects.sort(Comparator.comparing(ObjectDetectorOutput::getProbability).reversed());
    return List.copyOf(objects.subList(0, Math.min(count, objects.size())));
  }

  private String className(int index) {
    List<String> labels = predictor.getLabels();
    if (!labels.isEmpty() && index >= labels.size()) {
      throw new AxilException(
          AxilException.Kind.MODEL, "the model found class " + index + ", but has only " + labels.size() + " labels");
    }
    return labels.isEmpty() ? Integer.toString(index) : labels.get(index);
  }
}
