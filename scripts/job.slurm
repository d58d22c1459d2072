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
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
if ((OMP_NUM_THREADS > 1)); then
  # Or mpirun would put all of a rank's threads on one core. Open MPI 4 reads the first, 5 the second.
  export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
fi

# The shell handles a signal only between commands or in `wait`, so the run goes in the background.
trap 'signalled=1; kill -USR1 "$run"' USR1
"${launcher[@]}" -n "${SLURM_NTASKS:-1}" "$program" run "$@" --resume &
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
