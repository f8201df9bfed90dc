#include "fuzz/mutations.h"

#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace axil::fuzz {
namespace {

template <class List>
size_t any_index(const List& list, Dice& dice) {
  return dice.between(0, static_cast<int>(list.size()) - 1);
}

/// Mostly small, or else at the edge of some type.
int64_t awkward_number(Dice& dice) {
  if (dice.chance(0.5)) return dice.between(-3, 9);
  const int bits = std::array{5, 8, 16, 20, 30, 31, 32, 40, 62, 63}[dice.between(0, 9)];
  const uint64_t edge = (uint64_t{1} << bits) + dice.between(-1, 1);
  return static_cast<int64_t>(dice.chance(0.8) ? edge : -edge);
}

struct Field {
  uint32_t number;
  std::string_view whole;
  protozero::pbf_wire_type type;
  std::string_view content;  ///< If it has a length.
};

/// Empty if the bytes are no message.
std::vector<Field> fields_of(std::string_view message) try {
  std::vector<Field> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    Field field{reader.tag(), {}, reader.wire_type()};
    if (field.type == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.content = {view.data(), view.size()};
    } else {
      reader.skip();
    }
    field.whole = {start, reader.data().data()};
    fields.push_back(field);
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

/// Numbers reach further than names, of which most changes are refused at once.
double promise_of(const Field& field, int depth = 0) {
  if (field.type != protozero::pbf_wire_type::length_delimited || depth > 16) return 1;
  double promise = 0;
  for (const Field& inner : fields_of(field.content)) promise += promise_of(inner, depth + 1);
  return promise > 0 ? promise : field.content.find('\0') != field.content.npos ? 3 : 0.2;
}

const Field& promising_field(const std::vector<Field>& fields, Dice& dice) {
  std::vector<double> totals;
  for (const Field& field : fields)
    totals.push_back(promise_of(field) + (totals.empty() ? 0 : totals.back()));
  return fields[std::ranges::lower_bound(totals, dice.uniform() * totals.back()) - totals.begin()];
}

/// The strings of a JSON text, and its numbers, those within strings too.
std::vector<std::string_view> tokens_of(std::string_view text, bool numbers) {
  constexpr std::string_view kDigits = "-0123456789";
  std::vector<std::string_view> tokens;
  for (size_t at = 0; (at = text.find_first_of(numbers ? kDigits : "\"", at)) != text.npos;) {
    const size_t end = numbers ? text.find_first_not_of(kDigits, at) : text.find('"', at + 1);
    if (end == text.npos) break;
    at += tokens.emplace_back(text.substr(at, end - at + (numbers ? 0 : 1))).size();
  }
  return tokens;
}

std::string replaced(std::string_view text, std::string_view part, std::string_view by) {
  return std::string(text).replace(part.data() - text.data(), part.size(), by);
}

}  // namespace

std::string mutate_bytes(std::string_view input, std::string_view /*donor*/, Dice& dice) {
  std::string bytes(input);
  if (const size_t width = dice.chance(0.5) ? 4 : 8; bytes.size() >= width && dice.chance(0.4)) {
    const int64_t number = awkward_number(dice);
    const size_t step = dice.chance(0.8) ? width : 1;
    std::memcpy(&bytes[dice.between(0, static_cast<int>(bytes.size() - width)) / step * step], &number,
                width);
    return bytes;
  }
  // Formats with offsets survive only changes that keep the length.
  bytes.resize(input.size() + (input.empty() || dice.chance(0.3) ? 16 : 0));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), input.size(), bytes.size()));
  return bytes;
}

std::string mutate_protobuf(std::string_view input, std::string_view donor, Dice& dice) {
  const std::vector<Field> fields = fields_of(input);
  if (fields.empty()) return mutate_bytes(input, donor, dice);
  const Field& field = promising_field(fields, dice);
  const std::vector<Field> gifts = fields_of(donor);
  std::vector<Field> twins = gifts;
  std::erase_if(twins, [&](const Field& gift) { return gift.number != field.number; });
  const Field& twin = twins.empty() ? field : twins[any_index(twins, dice)];

  std::string changed;
  protozero::pbf_writer writer(changed);
  switch (dice.between(0, 60)) {
    case 0: break;
    case 1: changed.append(field.whole).append(field.whole); break;
    case 2: changed = twin.whole; break;
    case 3:
      changed.append(field.whole).append(gifts.empty() ? "" : gifts[any_index(gifts, dice)].whole);
      break;
    default:
      if (field.type == protozero::pbf_wire_type::varint) {
        writer.add_int64(field.number, dice.chance(0.3) ? dice.between(1, 26) : awkward_number(dice));
      } else if (field.type != protozero::pbf_wire_type::length_delimited) {
        constexpr float kReals[] = {0, -1, 0.5, 1e-30F, 1e9, 1e30F, INFINITY, NAN};
        writer.add_float(field.number, kReals[dice.between(0, std::size(kReals) - 1)]);
      } else if (fields_of(field.content).empty() && dice.chance(0.4)) {
        changed = dice.chance(0.7) ? twin.whole : fields[any_index(fields, dice)].whole;
      } else {
        writer.add_bytes(field.number, mutate_protobuf(field.content, twin.content, dice));
      }
  }
  return replaced(input, field.whole, changed);
}

std::string mutate_json(std::string_view input, std::string_view donor, Dice& dice) {
  const bool numbers = dice.chance(0.6);
  const std::vector<std::string_view> own = tokens_of(input, numbers);
  if (own.empty() || dice.chance(0.1)) return mutate_bytes(input, donor, dice);
  const std::string_view token = own[any_index(own, dice)];
  if (numbers) {
    const std::string number = std::to_string(awkward_number(dice));
    return replaced(input, token, dice.chance(0.1) ? std::string(token) + ", " + number : number);
  }
  const std::vector<std::string_view> others = tokens_of(donor, false);
  if (others.size() < 2) return replaced(input, token, own[any_index(own, dice)]);
  // What follows the same word elsewhere is likely to be of the same kind.
  const size_t position = std::ranges::find(own, token.data(), &std::string_view::data) - own.begin();
  const auto start = others.begin() + static_cast<ptrdiff_t>(any_index(others, dice));
  const auto same = std::find(start, others.end() - 1, own[position > 0 ? position - 1 : 0]);
  if (same != others.end() - 1) return replaced(input, token, same[1]);
  if (start + 1 == others.end() || token.end() == input.end() || *token.end() != ':')
    return replaced(input, token, *start);
  return replaced(input, token, std::string(start[0]).append(":").append(start[1]).append(",").append(token));
}

}  // namespace axil::fuzz
