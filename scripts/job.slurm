#!/bin/bash
# Runs a case to its end, over as many allocations as it takes. Its arguments go to `lantern run`:
#   sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --time=12:00:00 job.slurm case.yaml
#
#SBATCH --job-name=lantern
#SBATCH --output=%x-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
# Five minutes' notice, to this script alone. It must cover one checkpoint, and be well under --time.
#SBATCH --signal=B:USR1@300

# Load your cluster's modules here, if the shell that submits the job has not.

program=${LANTERN:-$(command -v lantern || echo build/lantern)}
read -ra launcher <<<"${LANTERN_MPIRUN:-mpirun}"

# Without a task count, one rank for each GPU, or else for each node.
nodes=${SLURM_JOB_NUM_NODES:-1}
ranks=$SLURM_NTASKS
threads=${SLURM_CPUS_PER_TASK:-1}
if [[ ! $ranks ]]; then
  per_node=${SLURM_NTASKS_PER_NODE:-${SLURM_GPUS_ON_NODE:-1}}
  ranks=$((nodes * per_node))
  threads=${SLURM_CPUS_PER_TASK:-$((${SLURM_CPUS_ON_NODE:-1} / per_node))}
  if [[ $SLURM_GPUS && ${SLURM_GPUS##*:} != "$ranks" ]]; then
    echo "The nodes have different numbers of GPUs: ask with --gpus-per-node, or --ntasks and --gpus-per-task=1" >&2
    exit 2
  fi
  if ((threads == 0)); then
    echo "$per_node ranks share a node's $SLURM_CPUS_ON_NODE CPUs, which is slow: add --ntasks-per-node=$per_node" >&2
    threads=1
    export SLURM_OVERCOMMIT=1
  fi
  export SLURM_TASKS_PER_NODE="$per_node(x$nodes)" # where mpirun finds its slots
fi
export OMP_NUM_THREADS=$threads

# Every rank must see all of its node's cards, and takes its own. With --gpus-per-task, Slurm would give one card to
# mpirun's daemon, and so to all its ranks; and srun would hide the ranks' cards from each other, which breaks CUDA
# IPC. So the step asks for the cards as a total. mpirun's step leaves this node out.
gpus=${SLURM_GPUS##*:}
if [[ $SLURM_GPUS_PER_TASK ]]; then gpus=$((ranks * ${SLURM_GPUS_PER_TASK##*:})); fi
unset SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND SLURM_TRES_PER_TASK SLURM_TRES_BIND
if [[ ${launcher[0]##*/} == srun ]]; then
  launcher+=(--cpus-per-task="$threads" ${gpus:+--gpus="$gpus"})
elif [[ $gpus ]]; then
  export SLURM_GPUS=$((gpus - SLURM_GPUS_ON_NODE))
fi

# Open MPI 5 gives each rank a core, and fails where Slurm's CPUs are hardware threads. Slurm has placed the job.
export PRTE_MCA_hwloc_default_binding_policy=none PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe
# Open MPI 4 would put all of a rank's threads on one core.
if ((threads > 1)); then export OMPI_MCA_hwloc_base_binding_policy=none; fi

# The shell handles a signal only between commands or in `wait`, so the run goes in the background.
trap 'signalled=1; kill -USR1 "$run"' USR1
"${launcher[@]}" -n "$ranks" "$program" run "$@" --resume &
run=$!
signalled=1
while ((signalled)); do
  signalled=0
  wait "$run"
  status=$?
done

if ((status == 75)); then
  echo "Stopped with a checkpoint; requeueing job $SLURM_JOB_ID"
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
