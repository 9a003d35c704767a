# shellcheck shell=bash
# Works out which GPUs Slurm has given to the job.

# Prints a line for each GPU, in PCI order: a name that --gpus takes, the N of its /dev/nvidiaN, and its model.
gpu_table() {
  local files=("$DRIVER_GPUS"/*/information)
  if [[ -r ${files[0]} ]]; then
    awk '/^Model:/ { model = $0 }
         /^Device Minor:/ { depth = split(FILENAME, path, "/"); print path[depth - 1], $3, model }' "${files[@]}"
  else
    # NVML knows the same, but the driver may take seconds to start.
    run_json --level passive 2>/dev/null |
      awk '$1 == "\"index\":" { gpu = $2 + 0; model = "" }
           $1 == "\"name\":" && model == "" { model = $0 }
           $1 == "\"device_minor\":" && !seen[gpu]++ { print gpu, ($2 == "null," ? "unknown" : $2 + 0), model }'
  fi
}

# Prints every GPU that the numbers in SLURM_JOB_GPUS could mean, and prints nothing if they could mean any.
# Depending on its version and on gres.conf, Slurm gives a GPU's place in PCI order, its minor number, or its place in
# the order of minor numbers. If the models differ, gres.conf may sort the GPUs by type, or leave out a display GPU.
possible_gpus() {
  gpu_table | awk -v numbers="$SLURM_JOB_GPUS" '
    { name[NR] = $1; minor[NR] = $2; $1 = $2 = ""; model[NR] = $0 }
    END {
      count = split(numbers, list, ",")
      for (i = 1; i <= count; ++i) wanted[list[i]] = 1
      for (gpu = 1; gpu <= NR; ++gpu) {
        if (minor[gpu] == "unknown" || model[gpu] != model[1]) exit
        place = 0
        for (other = 1; other <= NR; ++other) place += minor[other] + 0 < minor[gpu] + 0
        if ((gpu - 1) in wanted || minor[gpu] in wanted || place in wanted) found = found (found == "" ? "" : ",") name[gpu]
      }
      print found
    }'
}

gpus_by_minor() {
  local table minor name names=()
  table=$(gpu_table)
  for minor in ${SLURM_JOB_GPUS//,/ }; do
    name=$(awk -v minor="$minor" '$2 == minor { print $1 }' <<<"$table")
    [[ -n $name ]] || return 0
    names+=("$name")
  done
  local IFS=,
  echo "${names[*]}"
}

# Prints the GPUs to test as --gpus takes them, or nothing for all of them.
job_gpus() {
  # With MIG, Slurm's indices count instances, and only this variable says which they are.
  if [[ ${CUDA_VISIBLE_DEVICES:-} =~ ^(GPU|MIG)- ]]; then
    echo "$CUDA_VISIBLE_DEVICES"
    return
  fi
  case $NUMBERING in
    auto) possible_gpus ;;
    pci) echo "$SLURM_JOB_GPUS" ;;
    minor) gpus_by_minor ;;
  esac
}

# Runs the quick level on the job's GPUs. The link checks are left out, as they share the host with other jobs.
vet_job_gpus() {
  local gpus flags=(--skip 'link.host,link.peer,collective')
  gpus=$(job_gpus)
  [[ -z $gpus ]] || flags+=(--gpus "$gpus")
  if [[ -n $gpus && ${gpus//[^,]/} == "${SLURM_JOB_GPUS//[^,]/}" ]]; then
    vet "${flags[@]}"
  else
    # There are more than the job has. Such tests take turns, or each would skip the GPUs that another is loading.
    # The lock is on a file that every node has, and shares with no other node.
    {
      flock --wait 20 9
      vet "${flags[@]}" 9<&-
    } 9</proc/version
  fi
}
