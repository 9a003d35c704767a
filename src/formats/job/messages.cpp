// The wording is that of NCCL 2.10 to 2.30, PyTorch 1.13 to 2.16, the CUDA runtime, Slurm, Open MPI 4 and 5, DeepSpeed,
// Ray and vLLM. Every pattern needs a literal of four characters or more in each alternative, or reading slows down.
#include "formats/job/messages.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

std::vector<JobMessage> hardware_messages() {
  using enum JobEventKind;
  return {
      {ecc_error, R"(uncorrectable ECC error encountered|cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE)",
       "RuntimeError: CUDA error: uncorrectable ECC error encountered"},
      {nvlink_error,
       R"(uncorrectable NVLink error detected|cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE)",
       "CUDA error: uncorrectable NVLink error detected during the execution"},
      {port_error,
       R"(NET/IB ?: (?:(?P<name>[\w.-]+):\d+ )?(?:Got (?:non-fatal )?async (?:error )?event ?: port error|async fatal event: local catastrophic))",
       "NCCL WARN NET/IB : mlx5_2:1 Got async event : port error"},
      {node_failure, R"(srun: error: Node failure on (?P<host>\S+))", "srun: error: Node failure on node7"},
      {node_failure,
       R"(\*\*\* (?:STEP|JOB) (?P<job>\d+)\S* (?:ON \S+ )?CANCELLED AT (?P<time>\S+) DUE TO NODE (?:(?P<host>\S+) )?FAILURE)",
       "slurmstepd: error: *** JOB 81 ON node1 CANCELLED AT 2026-03-01T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD "
       "LOG"},
  };
}

std::vector<JobMessage> configuration_messages() {
  using enum JobEventKind;
  return {
      {shared_memory_gone, R"(Error while attaching to shared memory segment)",
       "NCCL WARN Error while attaching to shared memory segment /dev/shm/nccl-aB3 (size 0), error: No such file"},
      {small_shared_memory,
       R"(failed to extend /dev/shm/|Error while creating shared memory segment|posix_fallocate failed : No space left)",
       "NCCL WARN Error: failed to extend /dev/shm/nccl-aB3 to 9637892 bytes"},
      {small_shared_memory,
       R"(insufficient shared memory \(shm\)|workers are out of shared memory|unable to (?:write to|allocate shared memory\(shm\) for) file </torch_)",
       "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm)."},
      {locked_memory_limit, R"(Call to ibv_(?:reg_mr\w*|create_cq|create_qp) failed with error Cannot allocate memory)",
       "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"},
      {no_fabric_manager, R"(system not yet initialized|cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY)",
       "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"},
      {gpudirect_blocked,
       R"(Got completion .*(?:with error 4,|status=4 |status=IBV_WC_LOC_PROT_ERR).*vendor[ _]err[ =]81\b)",
       "NCCL WARN NET/IB : Got completion from peer 192.0.2.1<40311> with error 4, opcode 0, len 3, vendor err 81 "
       "(Send)"},
      {nvls_failure,
       R"(transport/nvls\.cc:\d+ (?:\(\w+\) )?NCCL WARN Cuda failure (?:1|401|999) |Failed to bind NVLink SHARP)",
       "transport/nvls.cc:158 NCCL WARN Cuda failure 1 'invalid argument'"},
      {old_efa_library, R"(NET/OFI Unable to register memory.*RC: -22)",
       "NCCL WARN NET/OFI Unable to register memory (type = 2) for device 0. RC: -22, Error: Invalid argument"},
      {no_network_interface, R"(no socket interface found|No usable listening interface found)",
       "NCCL WARN Bootstrap : no socket interface found"},
      {software_mismatch,
       R"(CUDA driver version is insufficient|no kernel image is available for execution|PTX was compiled with an unsupported toolchain)",
       "RuntimeError: CUDA error: no kernel image is available for execution on the device"},
      {software_mismatch,
       R"(unsupported display driver / cuda driver|forward compatibility was attempted on non|RuntimeError: (?:The NVIDIA driver on your system is too old|Found no NVIDIA driver))",
       "RuntimeError: Error 803: system has unsupported display driver / cuda driver combination"},
      {software_mismatch,
       R"(Mismatched NCCL version detected|error while loading shared libraries|NCCL WARN .*Driver/library version mismatch)",
       "python3: error while loading shared libraries: libcudart.so.12: cannot open shared object file"},
      {wrong_gpu_selection, R"(Duplicate GPU detected|invalid device ordinal)",
       "NCCL WARN Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 18000"},
      {port_in_use, R"(Error: .*(?:Address already in use|EADDRINUSE))",
       "torch.distributed.DistNetworkError: The server socket has failed to listen. port: 29500, name: EADDRINUSE"},
      {open_file_limit, R"((?:Error:|NCCL WARN) .*Too many open files)", "OSError: [Errno 24] Too many open files"},
  };
}

std::vector<JobMessage> resource_messages() {
  using enum JobEventKind;
  return {
      {host_out_of_memory, R"(Detected \d+ oom[_-]kill event|[Ee]xceeded (?:job|step) memory limit|Reason: +OOMKilled)",
       "slurmstepd: error: Detected 1 oom_kill event in StepId=81.0. Some of the step tasks have been OOM Killed.",
       Speaker::node},
      {host_out_of_memory, R"(srun: error: (?P<host>\S+): tasks? (?P<tasks>[\d,-]+): Out Of Memory)",
       "srun: error: node7: task 3: Out Of Memory"},
      {host_out_of_memory, R"(killed due to (?:the node running low on memory|memory pressure \(OOM\)))",
       "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory."},
      {host_out_of_memory,
       R"(DefaultCPUAllocator: (?:can't allocate|not enough) memory|(?:^|\s|_Array)MemoryError(?:: |$)|OSError: \[Errno 12\]|instance of 'std::bad_alloc')",
       "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 68719476736 bytes."},
      {gpu_out_of_memory,
       R"(CUDA out of memory\. Tried|CUDA (?:error|Error): out of memory|Cuda failure (?:2 )?'out of memory'|Triton Error \[CUDA\]: out of memory)",
       "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."},
      {gpu_out_of_memory,
       R"(CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED: Out of memory|OutOfMemoryError: )",
       "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"},
      {gpu_out_of_memory,
       R"(No available memory for the cache blocks|larger than the available KV cache memory|is less than desired GPU memory utilization)",
       "ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization`"},
      {gpu_allocation_failed, R"(Failed to CUDA calloc)", "NCCL WARN Failed to CUDA calloc 10485760 bytes"},
      {disk_full, R"(No space left on device|Disk quota exceeded)", "OSError: [Errno 28] No space left on device"},
      {time_limit, R"(\*\*\* (?:STEP|JOB) (?P<job>\d+)\S* (?:ON \S+ )?CANCELLED AT (?P<time>\S+) DUE TO TIME LIMIT)",
       "slurmstepd: error: *** JOB 81 ON node1 CANCELLED AT 2026-03-01T10:00:00 DUE TO TIME LIMIT ***"},
      {time_limit, R"(PBS: job killed: walltime|TERM_RUNLIMIT: job killed)",
       "=>> PBS: job killed: walltime 3630 exceeded limit 3600"},
      {preempted, R"(\*\*\* (?:STEP|JOB) (?P<job>\d+)\S* (?:ON \S+ )?CANCELLED AT (?P<time>\S+) DUE TO PREEMPTION)",
       "slurmstepd: error: *** JOB 81 ON node1 CANCELLED AT 2026-03-01T10:00:00 DUE TO PREEMPTION ***"},
  };
}

std::vector<JobMessage> program_messages() {
  using enum JobEventKind;
  return {
      {device_assertion, R"(device-side assert triggered|CUDA_ERROR_ASSERT\b|thread: \[\d+,\d+,\d+\] Assertion `)",
       "RuntimeError: CUDA error: device-side assert triggered"},
      {collective_mismatch,
       R"(Detected mismatch between collectives|DDP expects same model across all ranks|[Mm]essage truncated ?: receiv|collective mismatch error)",
       "RuntimeError: Detected mismatch between collectives on ranks."},
      {native_crash,
       R"(Fatal Python error: (?:Segmentation fault|Floating)|Caught signal 11 \(Segmentation|Signal: Segmentation fault|SIGSEGV received at time)",
       "Fatal Python error: Segmentation fault"},
      {native_crash,
       R"(double free or corruption|free\(\): (?:invalid|double free)|corrupted double-linked list|stack smashing detected|is killed by signal: Segm)",
       "double free or corruption (out)"},
  };
}

std::vector<JobMessage> ambiguous_messages() {
  using enum JobEventKind;
  return {
      {illegal_access,
       R"(an illegal (?:memory access|instruction) was encountered|misaligned address|CUDA_ERROR_(?:ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS))",
       "RuntimeError: CUDA error: an illegal memory access was encountered"},
      {gpu_error,
       R"(unspecified launch failure|CUDA_ERROR_(?:LAUNCH_FAILED|UNKNOWN)\b|the launch timed out and was terminated)",
       "RuntimeError: CUDA error: unspecified launch failure"},
      {gpu_error,
       R"(CUDA error: unknown error|RuntimeError: CUDA unknown error|Cuda failure (?:999 )?'unknown error'|device\(s\) is/are busy or unavailable|CUDA-capable devices are busy)",
       "RuntimeError: CUDA error: unknown error"},
      {gpu_error,
       R"(CU(?:BLAS|DNN)_STATUS_(?:EXECUTION_FAILED|INTERNAL_ERROR|NOT_INITIALIZED)|RuntimeError: (?:No CUDA GPUs are available|CUDA driver initialization failed)|NVMLError_GpuIsLost)",
       "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx`"},
      {peer_access, R"(Invalid access of peer GPU memory)",
       "CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error"},
      {storage_error,
       R"(Error: .*(?:Input/output error|Stale file handle|Transport endpoint is not connected: |Cannot send after transport endpoint shutdown|PytorchStreamWriter failed writing))",
       "OSError: [Errno 5] Input/output error"},
      {retries_exceeded,
       R"(Got completion (?:from peer (?P<peer>[^\s<]+)\S* )?with (?:error 12,|status=12 |status=IBV_WC_RETRY_EXC_ERR))",
       "NCCL WARN NET/IB: Got completion from peer 192.0.2.1<40311> with status=12 opcode=0 len=0 vendor err 129 "
       "(Recv)"},
      {connection_refused,
       R"([Cc]onnect to (?P<peer>[^\s<]+)<\d+> (?:failed ?: |returned )(?:Connection refused|Connection timed out|No route to host|Network is unreachable|Software caused))",
       "NCCL WARN socketStartConnect: Connect to 192.0.2.1<41015> failed : Connection refused"},
      {daemon_lost, R"(Remote daemon: \S+ on node (?P<host>\S+)|node name: (?P<host>\S+) has been marked dead)",
       "  Remote daemon: [[4711,0],1] on node node7"},
      {watchdog_stuck, R"(watchdog got stuck for (?P<seconds>\d+) seconds)",
       "[PG ID 0 PG GUID 0(default_pg) Rank 3] ProcessGroupNCCL's watchdog got stuck for 480 seconds without making "
       "progress"},
      {did_not_join,
       R"(\[(?P<ranks>\d[\d, ]*)\] finished collective #\d+, but didn't join|Ranks? (?P<ranks>\d[\d, ]*) failed to pass monitoredBarrier)",
       "[1] finished collective #2, but didn't join collective #3"},
      {cancelled, R"(\*\*\* (?:STEP|JOB) (?P<job>\d+)\S* (?:ON \S+ )?CANCELLED AT (?P<time>\S+))",
       "slurmstepd: error: *** STEP 81.0 ON node1 CANCELLED AT 2026-03-01T10:00:00 ***"},
      {cancelled,
       R"(SignalException: Process \d+ got signal|Received (?:\d+|Signals\.\w+) death signal|(?:^|\s)KeyboardInterrupt$)",
       "torch.distributed.elastic.multiprocessing.api.SignalException: Process 77 got signal: 15"},
  };
}

std::vector<JobMessage> echo_messages() {
  using enum JobEventKind;
  return {
      {collective_timeout,
       R"(Watchdog caught collective operation timeout(?:.*? ran for (?P<milliseconds>\d+) milli)?)",
       "[Rank 2] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=12, OpType=ALLREDUCE) ran for 600007 "
       "milliseconds"},
      {collective_timeout, R"(Timed out waiting (?P<milliseconds>\d+)ms for (?:recv|send) operation)",
       "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to "
       "complete"},
      {collective_status,
       R"([Ll]ast enqueued (?:NCCL )?work: (?P<enqueued>-?\d+), last completed (?:NCCL )?work: (?P<completed>-?\d+))",
       "failure detected by watchdog at work sequence id: 12 PG status: last enqueued work: 12, last completed work: "
       "11"},
      {rendezvous_timeout,
       R"(Timed out after (?P<seconds>\d+) seconds waiting for clients|Timed out initializing process group|wait timeout after (?P<milliseconds>\d+)ms)",
       "torch.distributed.DistStoreError: Timed out after 601 seconds waiting for clients. 24/32 clients joined."},
      {rendezvous_timeout,
       R"(client socket has timed out after (?:(?P<milliseconds>\d+)ms|(?P<seconds>\d+)s)|RendezvousTimeoutError(?::|$)|Error: Socket Timeout)",
       "[c10d] The client socket has timed out after 900s while trying to connect to (node1, 29500)."},
      {peer_lost,
       R"(remote process exited or there was a network error|Connection closed by (?:remote )?peer|Socket recv failed while polling|Got completion (?:from peer|with error))",
       "NCCL error: remote process exited or there was a network error, NCCL version 2.28.9"},
      {peer_lost,
       R"((?:NCCL WARN|gloo/transport|c10d\]|DistNetworkError:).*(?:Connection reset by peer|Broken pipe|Connection was likely closed))",
       "RuntimeError: [gloo/transport/tcp/pair.cc:525] Read error [192.0.2.1]:2211: Connection reset by peer"},
      {wrapper, R"(NCCL communicator was aborted on rank|NCCL [Ee]rror(?: in|:| \d))",
       "torch.distributed.DistBackendError: NCCL communicator was aborted on rank 2."},
      {wrapper,
       R"(\b(?:ChildFailedError|CalledProcessError|ProcessRaisedException|DistBackendError|DistNetworkError|DistStoreError|Rendezvous\w+Error|CheckpointException|BrokenPipeError|ConnectionResetError)(?::|$))",
       "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:"},
      {wrapper,
       R"(\b(?:\w*EngineDeadError|EngineGenerateError|TrainingFailedError|WorkerGroupError|TuneError|RayActorError|ActorDiedError|ActorUnavailableError|WorkerCrashedError|RayChannel\w*Error|CancelledError)(?::|$))",
       "vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue."},
      {wrapper,
       R"(Engine core initialization failed|Engine process failed to start|WorkerProc initialization failed|RPC call to \w+ timed out|Error: (?:worker died|Worker failed with error|cancelled$|Executor failed|DataLoader worker \(pid\(s\)))",
       "RuntimeError: Engine core initialization failed. See root cause above."},
  };
}

std::vector<JobMessage> launcher_messages() {
  using enum JobEventKind;
  return {
      {exited, R"(failed \(exitcode: (?P<status>-?\d+)\) local_rank: (?P<local>\d+) \(pid: (?P<pid>\d+)\))",
       "failed (exitcode: -9) local_rank: 2 (pid: 955) of binary: /usr/bin/python3", Speaker::agent},
      {terminated_by_launcher, R"(Sending process (?P<pid>\d+) closing signal)",
       "Sending process 953 closing signal SIGTERM", Speaker::agent},
      {exited, R"(\] exits with return code = (?P<status>-?\d+))",
       "[ERROR] [launch.py:325:sigkill_handler] ['python3', 'train.py'] exits with return code = -9", Speaker::agent},
      {exited,
       R"([Pp]rocess (?P<local>\d+) terminated with (?:the following error|exit code (?P<status>\d+)|signal (?P<how>SIG\w+)))",
       "torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGKILL", Speaker::agent},
      {exited, R"(Worker proc VllmWorker-(?P<rank>\d+) died unexpectedly(?: \(exit code: (?P<status>-?\d+))?)",
       "Worker proc VllmWorker-2 died unexpectedly, shutting down executor.", Speaker::agent},
      {exited, R"(Worker \w+ pid (?P<pid>\d+) died, exit code: (?P<status>-?\d+))",
       "Worker VllmWorkerProcess pid 267 died, exit code: -9", Speaker::agent},
      {exited,
       R"(Worker IP address: (?P<host>\S+) Worker port: \d+ Worker PID: (?P<pid>\d+) Worker exit type: SYSTEM_ERROR)",
       "Worker IP address: 192.0.2.1 Worker port: 10002 Worker PID: 442 Worker exit type: SYSTEM_ERROR",
       Speaker::agent},
      {exited, R"(RayTaskError.*?\(pid=(?P<pid>\d+), ip=(?P<host>[\d.]+))",
       "ray.exceptions.RayTaskError(ValueError): ray::Worker.execute() (pid=442, ip=192.0.2.1, repr=<Worker>)",
       Speaker::agent},
      {exited, R"(DataLoader worker \(pid \d+\) is killed by signal: (?P<how>Killed|Bus error|Aborted))",
       "RuntimeError: DataLoader worker (pid 812) is killed by signal: Killed."},
      {exited,
       R"(srun: error: (?P<host>\S+): tasks? (?P<tasks>[\d,-]+): (?:Exited with exit code (?P<status>\d+)|(?P<how>[A-Z][A-Za-z ]*[a-z])))",
       "srun: error: node7: tasks 8-11,13: Segmentation fault (core dumped)"},
      {exited,
       R"(noticed that process rank (?P<task>\d+) with PID (?P<pid>\d+) on node\s+(?P<host>\S+)\s+exited\s+on\s+signal\s+(?P<signal>\d+))",
       "mpirun noticed that process rank 27 with PID 2184 on node node7 exited on signal 11 (Segmentation fault)."},
      {exited, R"(has exited due to process rank (?P<task>\d+) with PID (?P<pid>\d+) on\s+node (?P<host>\S+))",
       "mpirun has exited due to process rank 2 with PID 1705 on node node7 exiting improperly."},
      {exited, R"(Process name: \[\S+,(?P<task>\d+)\]\s+Exit code: +(?P<status>\d+))",
       "Process name: [[4711,1],9] Exit code:    1"},
      {exited, R"(: line \d+: +(?P<pid>\d+) (?P<how>Killed|Segmentation fault|Aborted|Bus error|Illegal instruction))",
       "run.sh: line 28:  8156 Killed                  python3 train.py"},
      {exited, R"(^(?P<how>Killed|Segmentation fault|Aborted|Bus error)(?: \(core dumped\))?$)",
       "Segmentation fault (core dumped)"},
      {left_without_cleanup,
       R"(destroy_process_group\(\) was not called before program exit|process group has NOT been destroyed before)",
       "Warning: WARNING: destroy_process_group() was not called before program exit, which can leak resources."},
      {finished, R"(Process (?P<pid>\d+) exits successfully|worker group successfully finished)",
       "[INFO] [launch.py:351:main] Process 2184 exits successfully.", Speaker::agent},
      {checkpoint, R"([Ss]aving (?:model )?checkpoint)", "Saving checkpoint at iteration 2000"},
      {ignored_exception, R"(Exception ignored (?:in|on|while)|Exception in thread )",
       "Exception ignored in: <function Pool.__del__>"},
      {traceback, R"(Traceback \(most recent call last\):)", "Traceback (most recent call last):"},
      // Only at the start of a message, which the reader checks.
      {exception, R"(\b(?P<name>(?:[a-z_]\w*\.)*(?:(?:[A-Z_]\w*)?Exception|[A-Z_]\w*Error|StopIteration))(?:: |:?$))",
       "KeyError: 'attention_mask'"},
  };
}

}  // namespace

const std::vector<JobMessage>& job_messages() {
  static const auto messages = [] {
    std::vector<JobMessage> all;
    for (const auto& group : {hardware_messages(), configuration_messages(), resource_messages(), program_messages(),
                              ambiguous_messages(), echo_messages(), launcher_messages()})
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }();
  return messages;
}

std::string gpu_fault_pattern() {
  std::string pattern;
  for (const auto& message : job_messages()) {
    if (message.kind != JobEventKind::ecc_error && message.kind != JobEventKind::nvlink_error) continue;
    pattern.append(pattern.empty() ? "" : "|").append(message.pattern);
  }
  return pattern;
}

std::vector<JobMessage> job_failure_messages() {
  using enum JobEventKind;
  constexpr std::array kinds{gpu_out_of_memory, device_assertion,   illegal_access,
                             gpu_error,         collective_timeout, rendezvous_timeout};
  std::vector<JobMessage> failures;
  for (const auto& message : job_messages()) {
    // A line that names another host is not about the machine that `report` judges.
    const bool is_local_exit =
        message.kind == exited && message.speaker == Speaker::agent && !contains(message.pattern, "<host>");
    if (is_local_exit || std::ranges::find(kinds, message.kind) != kinds.end()) failures.push_back(message);
  }
  return failures;
}

}  // namespace gpuvet::formats
