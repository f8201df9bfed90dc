import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Writes NDArray's operator methods, their Param classes and NDArray$ from the table of operators.
 *
 * <p>usage: java GenerateOperators.java OPERATORS_INC FOLDER
 */
public final class GenerateOperators {
  private static final String HEAD = "// Generated from operators.inc.\npackage axil;\n\n";

  private static final String MODULE =
      "/** How Java sees MXNet's Scala object NDArray. It has the static methods of {@link NDArray}. */\n"
          + "public final class NDArray$ extends NDArrayFunctions {\n"
          + "  public static final NDArray$ MODULE$ = new NDArray$();\n\n"
          + "  private NDArray$() {}\n";

  /** For each type of the table: Java's where a value must be given, and where it may be null. */
  private static final Map<String, List<String>> TYPES =
      Map.of(
          "Bool", List.of("boolean", "Boolean"),
          "Int", List.of("int", "Integer"),
          "Float", List.of("float", "Float"),
          "Text", List.of("String", "String"),
          "Ints", List.of("Shape", "Shape"),
          "Bounds", List.of("Shape", "Shape"),
          "Floats", List.of("float[]", "float[]"),
          "MaybeBool", List.of("Boolean", "Boolean"),
          "MaybeInt", List.of("Integer", "Integer"),
          "MaybeFloat", List.of("Float", "Float"));

  private static final class Argument {
    final String type;
    final String name;
    /** Null if it must be given. */
    final String byDefault;
    /** The call that passes it to an Invocation. */
    final String passing;

    Argument(String type, String name, String byDefault, String passing) {
      this.type = type;
      this.name = name;
      this.byDefault = byDefault;
      this.passing = passing;
    }

    static Argument input(String text) {
      String name = text.replaceAll("[?.]", "");
      String method = text.endsWith("?") ? "optionalInput" : "input";
      return new Argument(text.endsWith("...") ? "NDArray[]" : "NDArray", name, null, method + "(" + name + ")");
    }

    static Argument parameter(String text) {
      String[] words = text.trim().split(" +", 3);
      String name = words[1];
      String byDefault = words.length > 2 ? words[2] : null;
      String passing = String.format("%s(\"%s\", %2$s)", byDefault == null ? "needed" : "parameter", name);
      // MXNet's Java interface asks for the number of arrays, although its others count them.
      if (name.equals("num_args")) {
        return new Argument("int", name, null, passing);
      }
      return new Argument(TYPES.get(words[0]).get(byDefault == null ? 0 : 1), name, byDefault, passing);
    }

    boolean isOptionalInput() {
      return passing != null && passing.startsWith("optionalInput");
    }

    String declaration() {
      return type + " " + name;
    }

    String property() {
      return name.substring(0, 1).toUpperCase(Locale.ROOT) + name.substring(1);
    }
  }

  private static final class Operator {
    final String name;
    final String method;
    final List<Argument> arguments = new ArrayList<>();

    Operator(String name, String[] row) {
      this.name = name;
      method = name.replaceFirst("^_contrib_", "contrib_");
      for (String input : words(row[2])) {
        arguments.add(Argument.input(input));
      }
      for (int i = 3; i < row.length; i++) {
        arguments.add(Argument.parameter(row[i]));
      }
      if (row[0].trim().equals("add_n")) { // The one operator whose count MXNet does not ask for.
        arguments.removeIf(argument -> argument.name.equals("num_args"));
      }
    }

    List<Argument> that(boolean areOptional) {
      return arguments.stream().filter(a -> (a.byDefault != null) == areOptional).collect(toList());
    }

    /** The arguments of each constructor. Later releases of MXNet added optional inputs, such as softmax's length. */
    List<List<Argument>> constructors() {
      List<Argument> all = that(false);
      List<Argument> fewest = all.stream().filter(a -> !a.isOptionalInput()).collect(toList());
      return fewest.equals(all) ? List.of(all) : List.of(all, fewest);
    }

    String paramClass() {
      StringBuilder code = new StringBuilder(HEAD);
      code.append(format("/** The arguments of {@link NDArrayOperators#$(#)}. */\npublic class # {\n"));
      code.append(each(arguments, a -> "  private " + a.declaration() + ";\n", ""));
      code.append("  private NDArray out;\n");
      for (List<Argument> given : constructors()) {
        code.append(format("\n  public #(" + each(given, Argument::declaration, ", ") + ") {\n"));
        code.append(each(given, a -> String.format("    this.%s = %1$s;\n", a.name), "")).append("  }\n");
      }

      List<Argument> properties = new ArrayList<>(arguments);
      properties.add(new Argument("NDArray", "out", "a new array", null));
      for (Argument a : properties) {
        code.append(String.format("\n  public %s get%s() {\n    return %s;\n  }\n", a.type, a.property(), a.name));
        if (a.byDefault != null) {
          code.append(String.format("\n  /** By default, %s. */\n", a.byDefault));
          code.append(format("  public # set" + a.property() + "(" + a.declaration() + ") {\n"));
          code.append(String.format("    this.%s = %1$s;\n    return this;\n  }\n", a.name));
        }
        if (a.type.equals("Float") && a.byDefault != null) { // MXNet asks for a Double in some of these.
          code.append(format("\n  public # set" + a.property() + "(double " + a.name + ") {\n"));
          code.append(String.format("    this.%s = (float) %1$s;\n    return this;\n  }\n", a.name));
        }
      }
      return code.append("\n  NDArray[] invoke() {\n").append(invocation()).append("  }\n}\n").toString();
    }

    /** MXNet 1.4 has its Param classes inside NDArray$, to be made with `NDArray.new softmaxParam(x)`. */
    String innerParamClass() {
      StringBuilder code = new StringBuilder(format("\n  public final class # extends axil.# {\n"));
      for (List<Argument> given : constructors()) {
        code.append(format("    public #(" + each(given, Argument::declaration, ", ") + ") {\n"));
        code.append("      super(" + each(given, a -> a.name, ", ") + ");\n    }\n");
      }
      return code.append("  }\n").toString();
    }

    /** As in MXNet, an operator with fewer than two optional arguments takes them plainly. */
    String methods() {
      String comment = "\n  /** MXNet's " + name + ". */\n";
      String code = comment + format("  public static NDArray[] $(# param) {\n    return param.invoke();\n  }\n");
      if (that(true).size() >= 2) {
        return code;
      }
      String plain = each(arguments, a -> a.declaration() + ", ", "") + "NDArray out";
      return code + comment + format("  public static NDArray[] $(" + plain + ") {\n") + invocation() + "  }\n";
    }

    private String invocation() {
      String steps = each(arguments, a -> "\n        ." + a.passing, "");
      return String.format("    return new Invocation(\"%s\")%s\n        .run(out);\n", name, steps);
    }

    /** $ stands for the method, and # for its Param class. */
    private String format(String code) {
      return code.replaceAll("(?<!Operators)#", method + "Param").replace("$", method);
    }
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    // Of names that differ only in case one is kept, as their classes' files would collide on some systems.
    Map<String, Operator> operators = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (String[] row : readTable(args[0])) {
      operators.put(row[0].trim(), new Operator(row[0].trim(), row));
      for (String alias : words(row[1])) {
        operators.putIfAbsent(alias, new Operator(alias, row));
      }
    }
    operators.values().removeIf(operator -> operator.method.startsWith("_"));

    Path folder = Files.createDirectories(Path.of(args[1]));
    StringBuilder methods = new StringBuilder(HEAD);
    methods.append("/** The operators that {@link NDArray} inherits. */\n");
    methods.append("public abstract class NDArrayOperators {\n  NDArrayOperators() {}\n");
    for (Operator operator : operators.values()) {
      Files.writeString(folder.resolve(operator.method + "Param.java"), operator.paramClass());
      methods.append(operator.methods());
    }
    Files.writeString(folder.resolve("NDArrayOperators.java"), methods.append("}\n"));
    String innerClasses = operators.values().stream().map(Operator::innerParamClass).collect(joining());
    Files.writeString(folder.resolve("NDArray$.java"), HEAD + MODULE + innerClasses + "}\n");
  }

  /** Each row is a name, the other names, the inputs, and then the parameters. */
  private static List<String[]> readTable(String path) throws IOException, InterruptedException {
    Process preprocessor =
        new ProcessBuilder(
                "cpp",
                "-P",
                "-DAXIL_OPERATOR(name, aliases, result, inputs, ...)=@name|aliases|inputs __VA_ARGS__",
                "-DAXIL_PARAM(type, name, ...)=|type name __VA_ARGS__",
                "-DAXIL_NEEDS(type, name)=|type name",
                path)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String text = new String(preprocessor.getInputStream().readAllBytes(), UTF_8);
    if (preprocessor.waitFor() != 0) {
      throw new IOException("cannot preprocess " + path);
    }
    return List.of(text.split("@")).stream().skip(1).map(row -> row.split("\\|")).collect(toList());
  }

  private static List<String> words(String quoted) {
    String text = quoted.replace("\"", "").trim();
    return text.isEmpty() ? List.of() : List.of(text.split(" "));
  }

  private static String each(List<Argument> arguments, Function<Argument, String> code, String separator) {
    return arguments.stream().map(code).collect(joining(separator));
  }
}
