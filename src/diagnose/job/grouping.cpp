// Tells which files are of one job.

#include <map>
#include <numeric>
#include <set>

#include "base/collections.hpp"
#include "diagnose/job/job_view.hpp"

namespace gputopo::diagnose {
namespace {

// Disjoint sets of files, each known by its first.
class FileSets {
 public:
  explicit FileSets(const std::vector<JobLog>& logs) : first_(logs.size()) {
    std::iota(first_.begin(), first_.end(), 0);
    for (const JobLog& log : logs) has_result_.push_back(log.beside_result);
  }

  int first(int file) {
    while (first_[file] != file) file = first_[file] = first_[first_[file]];
    return file;
  }

  // Only one rank prints a result, so two are two jobs, even if NCCL_COMM_ID gave both one id.
  void join(int a, int b) {
    const int low = std::min(first(a), first(b)), high = std::max(first(a), first(b));
    if (has_result_[low] && has_result_[high]) return;
    first_[high] = low;
    has_result_[low] = has_result_[low] || has_result_[high];
  }

 private:
  std::vector<int> first_;
  std::vector<bool> has_result_;
};

// Gives the first file of each set that it made.
std::set<int> join_by_communicator(const std::vector<JobLog>& logs, FileSets& sets) {
  std::map<std::uint64_t, int> file_with;
  for (int file = 0; file < count_of(logs); ++file) {
    for (const std::uint64_t id : logs[file].communicators) {
      sets.join(file, file_with.try_emplace(id, file).first->second);
    }
  }
  std::set<int> jobs;
  for (int file = 0; file < count_of(logs); ++file) {
    if (!logs[file].communicators.empty() || logs[file].beside_result)
      jobs.insert(sets.first(file));
  }
  return jobs;
}

// Which run a file is of, where each run takes a GPU once.
class RunCounter {
 public:
  int run_of(const JobLog& log) {
    std::set<std::pair<std::string_view, std::string_view>> gpus;
    for (const LoggedProcess& process : log.processes) {
      for (const LoggedPath& path : process.paths) {
        if (!path.gpu.empty()) gpus.emplace(process.host, path.gpu);
      }
    }
    int run = 0;
    for (const auto& gpu : gpus) run = std::max(run, runs_[gpu]);
    for (const auto& gpu : gpus) runs_[gpu] = run + 1;
    return run;
  }

 private:
  std::map<std::pair<std::string_view, std::string_view>, int> runs_;
};

}  // namespace

std::vector<JobFiles> sort_into_jobs(const std::vector<JobLog>& logs) {
  FileSets sets(logs);
  const std::set<int> named_jobs = join_by_communicator(logs, sets);
  // The other files are one job as far as they can be, and are of the named job if it is alone.
  RunCounter counter;
  std::map<int, int> file_of_run;
  if (named_jobs.size() == 1) file_of_run[0] = *named_jobs.begin();
  for (int file = 0; file < count_of(logs); ++file) {
    if (named_jobs.size() == 1 && named_jobs.contains(sets.first(file))) counter.run_of(logs[file]);
  }
  for (int file = 0; file < count_of(logs); ++file) {
    if (!logs[file].communicators.empty() || logs[file].beside_result) continue;
    sets.join(file, file_of_run.try_emplace(counter.run_of(logs[file]), file).first->second);
  }
  std::map<int, JobFiles> by_first;
  for (int file = 0; file < count_of(logs); ++file)
    by_first[sets.first(file)].push_back(&logs[file]);
  std::vector<JobFiles> jobs;
  for (auto& [first, files] : by_first) jobs.push_back(std::move(files));
  return jobs;
}

}  // namespace gputopo::diagnose
