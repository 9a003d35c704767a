#include "doctor/python/packages.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/decode.hpp"
#include "base/text.hpp"
#include "inventory/sysfs.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

std::string normal_name(std::string_view name) {
  auto normal = lower(trim(name));
  std::ranges::replace_if(normal, [](char letter) { return letter == '_' || letter == '.'; }, '-');
  return normal;
}

std::string content_of(const Path& file) { return inventory::read_bytes(file).value_or(""); }

Requirement parse_requirement(std::string_view line) {
  const auto marker = line.substr(std::min(line.size(), line.find(';')));
  line = trim(line.substr(0, line.find(';')));
  const auto name = line.substr(0, line.find_first_of(" [(<>=!~@"));
  std::string versions(line.substr(contains(line, "]") ? line.find(']') + 1 : name.size()));
  std::erase_if(versions, [](char letter) { return contains(" ()", {&letter, 1}); });
  return {normal_name(name), versions, contains(marker, "extra")};
}

/// A line of RECORD is a path, a hash and a size. The path is in quotes if it has a comma.
void add_recorded(Package& package, std::string_view line) {
  const auto last = line.rfind(',');
  const auto middle = line.substr(0, last).rfind(',');
  if (middle == std::string_view::npos) return;
  auto name = line.substr(0, middle);
  if (name.size() > 2 && name.starts_with('"')) name = name.substr(1, name.size() - 2);
  if (!toolkits::is_library_name(name)) return;
  Package::Library library{(package.site / name).lexically_normal(), 0,
                           std::string(line.substr(middle, last - middle))};
  std::from_chars(line.data() + last + 1, line.data() + line.size(), library.bytes);
  package.libraries.push_back(std::move(library));
}

Package read_wheel(const Path& record, bool environment_of_uv) {
  const std::string stem = record.stem();
  const auto dash = std::min(stem.size(), stem.find('-'));
  Package package{normal_name(stem.substr(0, dash)), stem.substr(std::min(stem.size(), dash + 1))};
  package.site = record.parent_path();
  package.record = record;
  if (environment_of_uv || inventory::read_text(record / "INSTALLER").value_or("") == "uv")
    package.installer = Installer::uv;
  const auto metadata = content_of(record / "METADATA");
  constexpr std::string_view key = "Requires-Dist:";
  for (const auto& line : split(std::string_view(metadata).substr(0, metadata.find("\n\n")), '\n')) {
    if (line.starts_with(key)) package.requirements.push_back(parse_requirement(line.substr(key.size())));
  }
  for (const auto& line : split(content_of(record / "RECORD"), '\n')) add_recorded(package, line);
  return package;
}

/// What is needed of a file in conda-meta.
struct CondaRecord {
  std::string name, version, build;
  std::vector<std::string> files, depends;
  GPUVET_FIELDS(name, version, build, files, depends)
};

/// Empty where it is damaged, or has nothing in site-packages.
std::optional<Package> read_conda_record(const Path& record, const Path& prefix) {
  const auto text = content_of(record);
  constexpr std::string_view site = "site-packages/";
  if (!contains(text, site)) return std::nullopt;
  try {
    const auto tree = decoded<CondaRecord>(parse_tree(text));
    if (tree.name.empty() || tree.version.empty()) return std::nullopt;
    Package package{normal_name(tree.name), tree.version, tree.build, Installer::conda, {}, record};
    for (const auto& file : tree.files) {
      const auto at = file.find(site);
      if (at == std::string::npos) continue;
      if (package.site.empty()) package.site = prefix / file.substr(0, at + site.size() - 1);
      if (toolkits::is_library_name(file)) package.libraries.push_back({prefix / file});
    }
    for (const auto& entry : tree.depends) package.requirements.push_back({parse_requirement(entry).name});
    return package.site.empty() ? std::nullopt : std::optional(package);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> Requirement::bound(std::string_view relation) const {
  for (const auto& part : split(versions, ',')) {
    if (part.starts_with(relation)) return part.substr(relation.size());
  }
  return std::nullopt;
}

const Requirement* Package::requirement(std::string_view on) const {
  const auto found = std::ranges::find(requirements, on, &Requirement::name);
  return found == requirements.end() ? nullptr : &*found;
}

std::optional<int> Package::cuda_label() const {
  const auto label = name + "-" + version + "-" + build;
  for (const std::string_view mark : {"-cuda", "-cu", "+cuda", "+cu"}) {
    for (auto at = label.find(mark); at != std::string::npos; at = label.find(mark, at + 1)) {
      const auto digits = label.substr(at + mark.size(), 2);
      if (digits.size() == 2 && digits[0] == '1' && std::isdigit(static_cast<unsigned char>(digits[1])) != 0)
        return std::stoi(digits);
    }
  }
  return std::nullopt;
}

Packages::Packages(const std::vector<Path>& sites, const Path& prefix) {
  const bool of_uv = inventory::read_keyed(prefix / "pyvenv.cfg", "uv =").known();
  for (const auto& site : sites) {
    for (const auto& record : toolkits::matching(site, "*.dist-info")) {
      if (inventory::read_text(record / "INSTALLER").value_or("") == "conda") continue;
      auto package = read_wheel(record, of_uv);
      if (find(package.name) == nullptr) all.push_back(std::move(package));
    }
  }
  for (const auto& record : toolkits::matching(prefix, "conda-meta/*.json")) {
    auto package = read_conda_record(record, prefix);
    if (package && find(package->name) == nullptr) all.push_back(std::move(*package));
  }
  for (const auto& package : all) {
    for (const auto& library : package.libraries)
      by_file_.emplace(inventory::resolved(library.path), std::pair{&package, &library});
  }
}

const Package* Packages::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Package::name);
  return found == all.end() ? nullptr : &*found;
}

std::vector<const Package*> Packages::owners(const Path& file) const {
  const auto real = inventory::resolved(file);
  if (real.empty()) return {};
  const auto [first, last] = by_file_.equal_range(real);
  std::error_code ignored;
  // The size tells whose it is, and otherwise the later one has won.
  const auto claim = [&](const auto& entry) {
    return std::pair{entry.second.second->bytes == std::filesystem::file_size(real, ignored),
                     std::filesystem::last_write_time(entry.second.first->record, ignored)};
  };
  const auto winner = std::ranges::max_element(first, last, {}, claim);
  if (winner == last) return {};
  std::vector found{winner->second.first};
  for (const auto& [package, library] : std::ranges::subrange(first, last) | std::views::values) {
    if (package != found[0] && library->hash != winner->second.second->hash) found.push_back(package);
  }
  return found;
}

const Package* Packages::lost(const std::string& library) const {
  const auto [first, last] = by_file_.equal_range({});
  const auto found =
      std::find_if(first, last, [&](const auto& entry) { return entry.second.second->path.filename() == library; });
  return found == last ? nullptr : found->second.first;
}

}  // namespace gpuvet::doctor
