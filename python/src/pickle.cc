// A Graph or a Model remembers how it was made, and axil._pickle makes it again from that.
#include <nanobind/stl/filesystem.h>

#include "convert.h"
#include "pickle.h"

namespace axil::python {
namespace {

nb::object helper(const char* name) { return nb::module_::import_("axil._pickle").attr(name); }

nb::object full_path(const std::filesystem::path& path) {
  return nb::module_::import_("os.path").attr("abspath")(path);
}

/// Numbers and the names of symbols.
nb::list plain_sizes(const Dims& shape) {
  nb::list sizes;
  for (const Dim& dim : shape) sizes.append(dim.as_symbol() ? to_str(*dim.as_symbol()) : from_dim(dim));
  return sizes;
}

/// The keywords for `axil.read`, but for `weights`. Element types come only with a list of DataDesc.
nb::dict keywords(const ReadOptions& options) {
  nb::dict shapes, layouts, sizes, all;
  nb::list described;
  for (const auto& [name, shape] : options.shapes) shapes[to_str(name)] = plain_sizes(shape);
  for (const auto& [name, dtype] : options.dtypes)
    described.append(DataDesc(name, options.shapes.at(name), dtype));
  for (const auto& [name, layout] : options.layouts) layouts[to_str(name)] = to_str(layout.letters());
  for (const auto& [symbol, size] : options.sizes) sizes[to_str(symbol)] = size;
  all["sizes"] = sizes;
  all["shapes"] = options.dtypes.empty() ? nb::object(shapes) : described;
  all["layouts"] = layouts;
  all["outputs"] = to_strs(options.outputs);
  all["normalizer"] = options.normalizer;
  all["masks"] = options.masks;
  all["states"] = options.states;
  return all;
}

nb::bytes content_of(const Source& file) {
  auto bytes = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(file.size())));
  if (!bytes) throw nb::python_error();
  const std::span room(PyBytes_AsString(bytes.ptr()), file.size());
  without_gil([&] { file.read(0, std::as_writable_bytes(room)); });
  return bytes;
}

template <class T, class Reduce>
void define_reduce(const Reduce& reduce) {
  nb::borrow<nb::class_<T>>(nb::type<T>()).def("__reduce__", reduce);
}

}  // namespace

nb::object make_origin(nb::handle source, const ReadOptions& options, const std::vector<SourcePtr>& files) {
  nb::dict readers;
  for (const SourcePtr& file : files) {
    readers[full_path(file->path())] = nb::cpp_function([file] { return content_of(*file); });
  }
  return helper("Origin")(
      nb::isinstance<nb::bytes>(source) ? nb::borrow(source)
                                        : full_path(nb::cast<std::filesystem::path>(source)),
      options.weights ? full_path(*options.weights) : nb::none(), keywords(options), readers);
}

void bind_pickle() {
  define_reduce<Graph>([](nb::handle self) { return helper("reduce_graph")(self); });
  define_reduce<Model>([](nb::handle self) { return helper("reduce_model")(self); });
  define_reduce<Layout>([](const Layout& self) {
    return nb::make_tuple(nb::type<Layout>(), nb::make_tuple(to_str(self.letters())));
  });
  define_reduce<DataDesc>([](const DataDesc& self) {
    return nb::make_tuple(nb::type<DataDesc>(), nb::make_tuple(to_str(self.name), plain_sizes(self.shape),
                                                               from_dtype(self.dtype), self.layout));
  });
}

}  // namespace axil::python
