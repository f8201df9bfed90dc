#include "inputs/table/columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/watch.h"
#include "inputs/table/numbers.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

using Header = std::vector<std::string>;

/// The columns that an input gets.
struct Share {
  const Value* input;
  std::vector<size_t> columns;
};

Dims declared_shape(const Value& input) {
  return input.shape.value_or(Dims{Dim::symbol("N"), Dim::symbol("C")});
}

/// The axes of one sample.
Dims sample_shape(const Value& input) {
  Dims shape = declared_shape(input);
  if (const auto axis = input.layout.batch_axis(); axis && !shape.empty()) shape.erase(shape.begin() + *axis);
  return shape;
}

Dim sample_size(const Value& input) {
  const Dims shape = sample_shape(input);
  return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies());
}

/// Exporters make "sepal_length" of the column "Sepal length".
std::string as_identifier(std::string_view name) {
  std::string identifier = lower_case(trim(name));
  std::ranges::replace_if(
      identifier, [](unsigned char byte) { return std::ispunct(byte) || byte == ' '; }, '_');
  return identifier;
}

std::optional<size_t> find_column(const Sheet& sheet, const Header& header, const Value& input) {
  if (sample_size(input).is_constant() && sample_size(input) != 1) return {};
  const bool is_exact = std::ranges::count(header, input.name) > 0;
  const auto matches = [&](const std::string& name) {
    return is_exact ? name == input.name : as_identifier(name) == as_identifier(input.name);
  };
  const int64_t count = std::ranges::count_if(header, matches);
  check(count <= 1, "{} has {} columns for input {}", sheet.label, count, quote(input.name));
  return count == 0 ? std::nullopt
                    : std::optional<size_t>(std::ranges::find_if(header, matches) - header.begin());
}

std::vector<Share> share_by_name(const Sheet& sheet, const std::vector<const Value*>& candidates) {
  std::vector<Share> shares;
  for (const Value* input : candidates) {
    if (const auto column = find_column(sheet, sheet.rows.front().cells, *input))
      shares.push_back({input, {*column}});
  }
  return shares;
}

/// With either decimal mark.
std::optional<Number> number_in(const std::string& cell) {
  const std::optional<Number> with_point = parse_number(cell, '.');
  return with_point ? with_point : parse_number(cell, ',');
}

bool is_value(const std::string& cell) { return !std::isnan(number_in(cell).value_or(NAN)); }

/// The first row is a header if it has no number where numbers belong, or if it starts as pandas starts one.
bool has_header(const Sheet& sheet, bool has_text) {
  const Header& first = sheet.rows.front().cells;
  if (first.size() > 2 && first[0].empty() && first[1] == "0" && first[2] == "1" && sheet.rows.size() > 1)
    return sheet.rows[1].cells[0] == "0";
  if (std::ranges::any_of(first, is_value)) return false;
  if (has_text) return sheet.rows.size() > 1 && std::ranges::any_of(sheet.rows[1].cells, is_value);
  return std::ranges::any_of(first, [&](const std::string& cell) { return !number_in(cell); });
}

std::vector<Share> share_by_position(const Sheet& sheet, const Header& header,
                                     const std::vector<const Value*>& candidates) {
  Dim all = 0;
  for (const Value* input : candidates) all = all + sample_size(*input);
  std::vector<size_t> columns(sheet.width());
  std::iota(columns.begin(), columns.end(), 0);
  const auto fits = [&] {
    return all == std::ssize(columns) || sample_size(*candidates[0]) == std::ssize(columns);
  };
  // pandas and R number their rows in a column with no name, and spreadsheets may save empty columns.
  const auto is_filler = [&](size_t column) {
    if (!header.empty() && !header[column].empty()) return false;
    const auto is_empty = [&](const Sheet::Row& row) { return row.cells[column].empty(); };
    return (column == 0 && !header.empty()) || std::ranges::all_of(sheet.rows, is_empty);
  };
  if (!fits() || !header.empty()) std::erase_if(columns, is_filler);
  // Names and classes often stand beside the features.
  const auto has_no_number = [&](size_t column) {
    return std::ranges::none_of(sheet.rows,
                                [&](const Sheet::Row& row) { return is_value(row.cells[column]); });
  };
  const int64_t with_numbers = std::ssize(columns) - std::ranges::count_if(columns, has_no_number);
  if (!fits() && candidates[0]->dtype != DType::String && sample_size(*candidates[0]) == with_numbers)
    std::erase_if(columns, has_no_number);

  check(header.empty() || candidates.size() == 1 || sample_size(*candidates[0]) != 1 || columns.size() == 1,
        "{} has no column {}; its first row is {}", sheet.label, quote(candidates[0]->name),
        quote(join(header)));
  if (!header.empty() || all != std::ssize(columns)) return {{candidates[0], columns}};

  std::vector<Share> shares;
  auto next = columns.begin();
  for (const Value* input : candidates) {
    shares.push_back({input, {next, next + sample_size(*input).value()}});
    next += sample_size(*input).value();
  }
  return shares;
}

/// [runs, ...] for a table of `rows` by `width`.
Shape shape_of_runs(const Sheet& sheet, const Value& input, int64_t width) {
  const int64_t rows = std::ssize(sheet.rows);
  const Dims declared = declared_shape(input);
  if (declared.size() == 1 && width > 1) return {rows, width};  // It has no batch axis.

  Shape shape;
  std::optional<size_t> open;
  const int batch_axis = input.layout.batch_axis().value_or(-1);
  for (const Dim& size : declared) {
    if (!size.is_constant() && std::ssize(shape) != batch_axis) open = shape.size();
    shape.push_back(size.is_constant() ? size.value() : 1);
  }
  const int64_t rows_per_run = batch_axis < 0 || shape.empty() ? 1 : shape[batch_axis];
  check(rows_per_run == 1 || (rows_per_run == rows && batch_axis == 0), "{} has {} rows, but input {} is {}",
        sheet.label, rows, quote(input.name), shape_text(input));
  if (open) shape[*open] = width * rows_per_run / std::max<int64_t>(element_count(shape), 1);
  check(element_count(shape) == width * rows_per_run && sample_size(input).symbols().size() <= 1,
        "{} has {} column{} for input {}, but each row must fill one sample of {}", sheet.label, width,
        width == 1 ? "" : "s", quote(input.name), shape_text(input));
  shape.insert(shape.begin(), rows / rows_per_run);
  return shape;
}

/// Calls `parse` with each of the share's cells, row by row. An Error of its completes "which ...".
template <class T, class Parse>
Tensor parse_cells(const Sheet& sheet, const Share& share, const Parse& parse) {
  const Tensor cells =
      Tensor::empty(dtype_of<T>(), shape_of_runs(sheet, *share.input, std::ssize(share.columns)));
  T* next = cells.data<T>();
  for (const auto& [number, texts] : sheet.rows) {
    checkpoint();
    for (const size_t column : share.columns) {
      const std::optional<T> value = parse(texts[column]);
      if (!value) {
        fail("{} has {} in row {}, column {}, which input {} of {} cannot hold", sheet.label,
             quote(texts[column]), number, column + 1, quote(share.input->name),
             std::is_same_v<T, std::string> ? "UTF-8 text" : to_string(share.input->dtype));
      }
      *next++ = *value;
    }
  }
  return cells.cast(share.input->dtype);
}

Tensor fill(const Sheet& sheet, const Share& share, char decimal_mark) {
  const DType dtype = share.input->dtype;
  if (dtype == DType::String) {
    return parse_cells<std::string>(sheet, share, [](const std::string& cell) {
      return is_utf8(cell) ? std::optional(cell) : std::nullopt;
    });
  }
  if (is_float(dtype)) {
    return parse_cells<double>(sheet, share, [&](const std::string& cell) {
      const auto real = static_cast<double>(*parse_number(cell, decimal_mark));
      // Float16's largest is the smallest that a real table could pass.
      const bool overflows = std::abs(real) > 65504 && std::isfinite(real) &&
                             !std::isfinite(Tensor::scalar(real, dtype).item<double>());
      return overflows ? std::nullopt : std::optional(real);
    });
  }
  const Number range = dtype == DType::Bool ? 2 : std::exp2(bits_of(dtype));
  const Number lowest = is_signed(dtype) ? -range / 2 : 0;
  return parse_cells<int64_t>(sheet, share, [&](const std::string& cell) -> std::optional<int64_t> {
    const Number number = *parse_number(cell, decimal_mark);
    if (number != std::trunc(number) || number < lowest || number >= lowest + range) return {};
    return number < 0 ? static_cast<int64_t>(number) : static_cast<int64_t>(static_cast<uint64_t>(number));
  });
}

}  // namespace

bool takes_rows(const Value& input) { return !input.sequence && sample_shape(input).size() <= 1; }

std::vector<Columns> read_columns(const Source& source, const std::vector<const Value*>& candidates,
                                  std::vector<std::string>& notes) {
  const auto is_text_input = [](const Value* input) { return input->dtype == DType::String; };
  const bool has_text = std::ranges::any_of(candidates, is_text_input);
  const Value& first = *candidates[0];
  const bool one_column_will_do = candidates.size() == 1 && sample_size(first) == 1;
  Sheet sheet =
      parse_csv(decode_text(source.head(source.size()), source.label()), source.label(), one_column_will_do);

  std::vector<Share> shares = share_by_name(sheet, candidates);
  const bool named = !shares.empty();
  Header header;
  if (named || has_header(sheet, has_text)) {
    header = std::move(sheet.rows.front().cells);
    sheet.rows.erase(sheet.rows.begin());
    check(!sheet.rows.empty(), "{} is text, but has no rows of values", sheet.label);
  }
  if (!named) shares = share_by_position(sheet, header, candidates);

  size_t used = 0;
  std::vector<size_t> numeric;
  for (const auto& [input, columns] : shares) {
    shape_of_runs(sheet, *input, std::ssize(columns));  // A wrong count of columns is the first thing to say.
    used += columns.size();
    if (!is_text_input(input)) numeric.insert(numeric.end(), columns.begin(), columns.end());
  }
  const char decimal_mark = find_decimal_mark(sheet, numeric);
  std::vector<Columns> filled;
  for (const Share& share : shares) filled.push_back({share.input, fill(sheet, share, decimal_mark)});

  notes.push_back(str("{}: rows {} to {}, {}; {} of {} columns, taken {}{}.", sheet.label,
                      sheet.rows.front().number, sheet.rows.back().number,
                      header.empty() ? "with no header" : "under a header", used, sheet.width(),
                      named ? "by name" : "in order", decimal_mark == ',' ? ", with decimal commas" : ""));
  return filled;
}

}  // namespace axil::cli
