package axil;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** Reads protobuf's messages from a stream. */
final class Protos {
  private Protos() {}

  /** Takes a length and a message off the stream, and not a byte more. Null if the stream has ended. */
  static byte[] readDelimited(InputStream stream) throws IOException {
    int first = stream.read();
    if (first < 0) {
      return null;
    }
    int length = readLength(first, stream);
    byte[] message = stream.readNBytes(length);
    if (message.length < length) {
      throw new EOFException("a message of " + length + " bytes has only " + message.length);
    }
    return message;
  }

  /** A varint has seven bits in each byte, the lowest first. The eighth says that more follow. */
  private static int readLength(int first, InputStream stream) throws IOException {
    long length = first & 0x7f;
    for (int shift = 7, next = first; next >= 0x80; shift += 7) {
      next = stream.read();
      if (next < 0) {
        throw new EOFException("the stream ends within the length of a message");
      }
      length |= (long) (next & 0x7f) << shift;
      if (length > Integer.MAX_VALUE || shift >= Integer.SIZE) {
        throw new IOException("the length of a message is over the limit of 2 GB");
      }
    }
    return (int) length;
  }
}
