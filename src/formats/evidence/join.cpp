#include "formats/evidence/join.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include "base/text.hpp"
#include "hardware/xids.hpp"

namespace gpuvet::formats {

namespace {

[[noreturn]] void refuse_hosts(const std::string& why) {
  throw InputError(fmt::format("this is the evidence of several hosts: {}. gpuvet compare takes those", why));
}

/// What is known already stands.
template <class T>
void fill_in(T& kept, const T& more) {
  if constexpr (Record<T>) {
    [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      (fill_in(std::get<Place>(kept.fields()), std::get<Place>(more.fields())), ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(kept.fields())>>());
  } else if constexpr (is_a<T, Reading>) {
    if (!kept.known() &&
        (more.known() || (kept.why().kind == Absence::not_read && !more.why().text().ends_with("read"))))
      kept = more;
  } else if constexpr (is_a<T, std::optional>) {
    if (kept && more) fill_in(*kept, *more);
    if (!kept) kept = more;
  }
}

/// Where two files disagree, the worse stands, so that no fault is lost.
void merge_gpu(Gpu& kept, const Gpu& more) {
  const auto worse = worse_of(more.counters(), kept.counters());
  if (more.active_nvlinks().value_or(INT64_MAX) < kept.active_nvlinks().value_or(0)) kept.nvlinks = more.nvlinks;
  if (more.pcie.width.value_or(INT64_MAX) < kept.pcie.width.value_or(0)) kept.pcie.width = more.pcie.width;
  if (more.thermal.gpu_c.value_or(0) > kept.thermal.gpu_c.value_or(INT64_MAX)) kept.thermal.gpu_c = more.thermal.gpu_c;
  if (more.board.inforom_corrupt.value_or(false)) kept.board.inforom_corrupt = true;
  if (kept.clocks.events.known() && more.clocks.events.known()) {
    std::set events(kept.clocks.events->begin(), kept.clocks.events->end());
    events.insert(more.clocks.events->begin(), more.clocks.events->end());
    kept.clocks.events = std::vector(events.begin(), events.end());
  }
  kept.ecc = worse.ecc;
  kept.link_errors = worse.link_errors;
  kept.recovery_action = worse.recovery_action;
  fill_in(kept, more);
}

/// A bug report has most lines twice. The same line is as old as either copy shows it to be.
void merge_events(Reading<std::vector<KernelEvent>>& kept, const std::vector<KernelEvent>& more) {
  auto events = kept.value_or({});
  for (const auto& event : more) {
    const auto known = std::ranges::find_if(events, [&](const KernelEvent& any) { return any.same_source(event); });
    if (known == events.end()) {
      events.push_back(event);
      continue;
    }
    const auto count = std::max(known->count, event.count);
    const bool same_line = known->text == event.text && known->before_reload == event.before_reload;
    if (same_line
            ? event.age_seconds > known->age_seconds
            : std::pair(event.before_reload, event.age_seconds) < std::pair(known->before_reload, known->age_seconds))
      *known = event;
    known->count = count;
  }
  kept = events;
}

class Joiner {
 public:
  explicit Joiner(Report& report) : report_(report), gpus_(report.node.gpus), has_list_(!gpus_.empty()) {}

  void add(Piece piece) {
    blank_shared_names(piece.node.gpus);
    std::vector<std::optional<std::size_t>> places;
    const auto before = gpus_.size();
    places.reserve(piece.node.gpus.size());
    for (const auto& gpu : piece.node.gpus) places.push_back(place_of(gpu, piece, places.size(), before));
    has_list_ |= piece.gpus == Piece::Gpus::lists && !piece.node.gpus.empty();
    // One dump is of one host, whatever it says is attached.
    attached_ =
        std::max({attached_, piece.attached_gpus, before == 0 && piece.attached_gpus > 0 ? std::ssize(gpus_) : 0});
    if (piece.gpus == Piece::Gpus::lists && piece.attached_gpus > 0 && std::ssize(gpus_) > attached_)
      refuse_hosts(fmt::format("there are {} GPUs, and each dump says that {} are attached", gpus_.size(), attached_));
    add_node_facts(piece.node);
    if (report_.started.empty()) report_.started = piece.made;
    pending_.emplace_back(std::move(piece), std::move(places));
  }

  /// Results wait until every GPU has its last name.
  std::int64_t finish() {
    number_gpus();
    for (auto& [piece, places] : pending_) {
      const auto rename = [&, &places = places](std::string& id) {
        const auto place = places.at(std::stoul(id.substr(1)));
        id = place ? gpus_[*place].id() : "";
      };
      for (auto& result : piece.results) {
        const auto own = result.gpus;
        std::ranges::for_each(result.gpus, rename);
        if (std::erase(result.gpus, "") > 0 && own.size() == 1)
          result.conditions["gpu"] = std::to_string(piece.node.gpus.at(std::stoul(own[0].substr(1))).index);
        for (auto& metric : result.metrics) {
          for (const char* end : {"from", "to"}) {
            if (metric.params.contains(end)) rename(std::get<std::string>(metric.params[end]));
          }
        }
        report_.results.push_back(std::move(result));
      }
      for (auto& incident : piece.incidents) {
        std::ranges::for_each(incident.gpus, rename);
        std::erase(incident.gpus, "");
        report_.incidents.push_back(std::move(incident));
      }
    }
    return std::max<std::int64_t>(attached_, std::ssize(gpus_));
  }

 private:
  /// Sellers blank UUIDs. One that stands at two addresses is none, while one that a loop repeats is.
  static void blank_shared_names(std::vector<Gpu>& gpus) {
    std::map<std::string, std::set<std::string>> places;
    for (const auto& gpu : gpus) places[gpu.uuid.value_or("")].insert(gpu.pci.value_or(gpu.board.serial.value_or("")));
    const bool repeats = std::ranges::none_of(gpus, [](const Gpu& gpu) { return gpu.pci.known(); });
    std::map<std::string, std::set<int>> numbers;
    for (const auto& gpu : gpus) numbers[gpu.uuid.value_or("")].insert(gpu.index);
    for (auto& gpu : gpus) {
      const auto uuid = gpu.uuid.value_or("");
      // A list with no addresses repeats no GPU under another number, unless its numbers are made up.
      const bool shared =
          places[uuid].size() > 1 || (repeats && numbers[uuid].size() == gpus.size() && gpus.size() > 1);
      if (gpu.uuid.known() && (shared || !(uuid.starts_with("GPU-") || uuid.starts_with("MIG-"))))
        gpu.uuid = Unknown{Absence::error, shared ? "several GPUs have the same" : "it is blanked"};
    }
  }

  /// The first `before` GPUs are those of earlier pieces.
  std::optional<std::size_t> find(const Gpu& gpu, const Piece& piece, std::size_t own_place, std::size_t before) const {
    const auto by = [&](const Text& own, auto theirs) -> std::optional<std::size_t> {
      const auto is_it = [&](const Gpu& any) { return own.known() && theirs(any).known() && *theirs(any) == *own; };
      const auto found = std::ranges::find_if(gpus_, is_it);
      return found != gpus_.end() && std::none_of(found + 1, gpus_.end(), is_it)
                 ? std::optional<std::size_t>(found - gpus_.begin())
                 : std::nullopt;
    };
    if (const auto place = by(gpu.uuid, [](const Gpu& any) -> const Text& { return any.uuid; })) return place;
    if (const auto place = by(gpu.pci, [](const Gpu& any) -> const Text& { return any.pci; })) {
      if (!gpu.uuid.known() || !gpus_[*place].uuid.known()) return place;
      if (*place < before) refuse_hosts("two GPUs with different UUIDs stand at " + *gpu.pci);
      return std::nullopt;
    }
    if (const auto place = gpu.uuid.known() || gpu.pci.known()
                               ? std::nullopt
                               : by(gpu.board.serial, [](const Gpu& any) -> const Text& { return any.board.serial; }))
      return place;
    // A loop of CSV with numbers alone.
    if (const auto same = std::ranges::find(gpus_, gpu.index, &Gpu::index);
        piece.numbered && !gpu.uuid.known() && !gpu.pci.known() && before == 0 && same != gpus_.end())
      return same - gpus_.begin();
    // By number, where both have as many GPUs and neither has a name that the other lacks.
    if (before != piece.node.gpus.size()) return std::nullopt;
    const auto& other = gpus_[own_place];
    if (gpu.uuid.known() && other.uuid.known() && piece.numbered && piece.gpus == Piece::Gpus::lists &&
        other.index == gpu.index)
      refuse_hosts(fmt::format("two UUIDs are GPU {}", gpu.index));
    return (gpu.uuid.known() && other.uuid.known()) || (gpu.pci.known() && other.pci.known())
               ? std::nullopt
               : std::optional(own_place);
  }

  std::optional<std::size_t> place_of(const Gpu& gpu, const Piece& piece, std::size_t own_place, std::size_t before) {
    if (const auto place = find(gpu, piece, own_place, before)) {
      merge_gpu(gpus_[*place], gpu);
      if (piece.numbered && (gpu.uuid.known() || gpu.pci.known())) gpus_[*place].index = gpu.index;
      return place;
    }
    // What the driver does not list is a matter for the rules on the PCI tree, and on a GPU that fell off the bus.
    const auto fell_off = [&](const KernelEvent& event) {
      return event.pci == gpu.pci.value_or("") && event.code == xid_fell_off_the_bus;
    };
    const bool is_left_to_the_rules =
        has_list_ && ((piece.node.pci.known() && gpu.pci.known() && piece.incidents.empty()) ||
                      std::ranges::any_of(piece.node.kernel_log.value_or({}), fell_off));
    if (is_left_to_the_rules ||
        (before > 0 && !gpu.uuid.known() && !gpu.pci.known() && piece.gpus != Piece::Gpus::lists))
      return std::nullopt;
    if (gpus_.size() == most_gpus) throw InputError("it has more than 1,024 GPUs");
    gpus_.push_back(gpu);
    return gpus_.size() - 1;
  }

  void add_node_facts(const Node& more) {
    auto& node = report_.node;
    fill_in(node.hostname, more.hostname);
    fill_in(node.host, more.host);
    fill_in(node.software, more.software);
    if (more.kernel_log.known()) merge_events(node.kernel_log, *more.kernel_log);
    for (const auto& nic : more.nics) {
      const auto known = std::ranges::find(node.nics, nic.label(), &Nic::label);
      if (known == node.nics.end()) node.nics.push_back(nic);
    }
    if (!more.pci.known()) return;
    std::map<std::string, PciFunction> functions;
    for (const auto& function : node.pci.value_or({})) functions.emplace(function.address, function);
    for (const auto& function : *more.pci) functions.emplace(function.address, function);
    std::vector<PciFunction> tree;
    tree.reserve(functions.size());
    for (auto& [address, function] : functions) tree.push_back(std::move(function));
    node.pci = tree;
  }

  /// nvidia-smi numbers GPUs by their addresses.
  void number_gpus() {
    std::set<int> numbers;
    if (std::ranges::all_of(gpus_, [&](const Gpu& gpu) { return gpu.mig || numbers.insert(gpu.index).second; })) return;
    std::vector<Gpu*> order(gpus_.size());
    std::ranges::transform(gpus_, order.begin(), [](Gpu& gpu) { return &gpu; });
    std::ranges::stable_sort(order, {}, [](const Gpu* gpu) { return gpu->pci.value_or("~"); });
    for (int number = 0; Gpu* gpu : order) gpu->index = number++;
  }

  Report& report_;
  std::vector<Gpu>& gpus_;
  bool has_list_;
  std::int64_t attached_ = 0;
  std::vector<std::pair<Piece, std::vector<std::optional<std::size_t>>>> pending_;
};

/// A name and its long form are one host's.
std::optional<std::string> one_host_of(const std::vector<EvidenceFile>& files) {
  std::map<std::string, std::string> hosts;
  const auto add = [&](const std::string& name) {
    if (!name.empty())
      hosts.emplace(
          lower(name.find_first_not_of("0123456789.") == std::string::npos ? name : name.substr(0, name.find('.'))),
          name);
  };
  const auto is_a_test = [](const Piece& piece) { return piece.source == "nccl-tests"; };
  for (const auto& [name, evidence] : files) {
    if (!evidence.logs.empty() || !std::ranges::all_of(evidence.pieces, is_a_test)) add(evidence.host);
    for (const auto& piece : evidence.host.empty() ? evidence.pieces : std::vector<Piece>{})
      add(piece.node.hostname.value_or(""));
  }
  if (hosts.size() > 1) refuse_hosts(fmt::format("{} and {}", hosts.begin()->second, hosts.rbegin()->second));
  return hosts.empty() ? std::nullopt : std::optional(hosts.begin()->second);
}

/// The passive checks whose rules have something to go on.
void add_passive_results(Report& report) {
  const auto& node = report.node;
  std::vector<Result> results;
  results.reserve(node.gpus.size());
  for (const auto& gpu : node.gpus) results.push_back({.check = "health", .gpus = {gpu.id()}});
  if (node.gpus.empty()) results.push_back({.check = "health"});
  results.push_back({.check = "software"});
  if (node.kernel_log.known()) results.push_back({.check = "host"});
  if (node.kernel_log.known() || !node.nics.empty()) results.push_back({.check = "network"});
  report.results.insert(report.results.begin(), results.begin(), results.end());
}

}  // namespace

Report join_evidence(std::vector<EvidenceFile> files, const std::optional<Report>& run) {
  const auto host = one_host_of(files);
  std::optional<double> clock;
  for (const auto& file : files) {
    for (const auto& piece : file.evidence.pieces) clock = std::max(clock, parse_clock(piece.made));
  }
  std::vector<Piece> pieces;
  std::vector<std::string> shown;
  for (auto& [name, evidence] : files) {
    for (auto& log : evidence.logs) evidence.pieces.push_back(log.finish(clock));
    std::vector<std::string> sources;
    for (auto& piece : evidence.pieces) {
      if (!piece.source.empty() && !contains(sources, piece.source)) sources.push_back(piece.source);
      pieces.push_back(std::move(piece));
    }
    shown.push_back(fmt::format("{}{}", name.empty() ? "" : name + ": ", fmt::join(sources, ", ")));
  }
  // Those that know most of a GPU come first, so that the others find it.
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
    const Gpu first = piece.node.gpus.empty() ? Gpu{} : piece.node.gpus.front();
    const bool is_detailed = piece.node.pci.known() && std::ranges::any_of(*piece.node.pci, [](const PciFunction& any) {
                               return any.detail->link.width.known();
                             });
    return std::tuple(piece.gpus, !is_detailed, !(first.uuid.known() && first.pci.known()), !first.pci.known(),
                      -std::ssize(piece.node.gpus));
  });

  Report report = run.value_or(
      Report{.version = GPUVET_VERSION, .request = {.level = Level::passive, .checks = {"health", "software"}}});
  auto& node = report.node;
  if (!run) {
    node.kernel_log = not_in_the_files();
    node.pci = not_in_the_files();
    node.software.kernel_module = node.software.driver = not_in_the_files();
    if (host) node.hostname = *host;
  }
  Joiner joiner(report);
  for (auto& piece : pieces) joiner.add(std::move(piece));
  const auto attached = joiner.finish();
  report.evidence = shown;
  if (run) return report;
  report.dumped_gpus = attached;
  add_passive_results(report);
  return report;
}

}  // namespace gpuvet::formats
