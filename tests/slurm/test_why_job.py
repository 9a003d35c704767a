import json
import os
import pwd
import shutil

import pytest

# Task 1 runs out of GPU memory. The others report the lost connection, and may do so first.
RANK = """\
#!/bin/sh
if [ "$SLURM_PROCID" = 1 ]; then
  echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.' >&2
else
  echo 'RuntimeError: NCCL error: remote process exited or there was a network error' >&2
fi
exit 1
"""


def submit(slurm, *arguments):
    return slurm("sbatch", "--parsable", "--wait", *arguments).stdout.strip()


def answer(slurm, job):
    done = slurm("gpuvet", "why", "--job", job, "--format", "json")
    assert done.stdout, done.stderr
    job = json.loads(done.stdout)["job"]
    return job["state"], job["cause"], job["ranks"], job["hosts"]


def test_slurm_finds_the_output_and_the_final_state(slurm):
    (slurm.folder / "rank.sh").write_text(RANK)
    slurm.start(nodes=2)
    files = ["--job-name=my run", "--output=%x-%j.out", "--error=%x-%j.err"]
    failed = submit(slurm, "--nodes=2", "--ntasks=2", *files, "--wrap=srun --label sh rank.sh")
    assert answer(slurm, failed) == ("failed", "resources", [1], ["node-8"])

    assert answer(slurm, submit(slurm, "--wrap=echo done")) == ("healthy", "none", [], [])
    assert answer(slurm, submit(slurm, "--wrap=exit 7")) == ("failed", "unknown", [], [])
    crashed = submit(slurm, "--ntasks=3", "--wrap=srun sh -c '[ $SLURM_PROCID != 2 ] || kill -SEGV $$'")
    assert answer(slurm, crashed) == ("failed", "program", [2], ["node-7"])

    unknown = slurm("gpuvet", "why", "--job", "999")
    assert (unknown.returncode, "Invalid job id" in unknown.stderr) == (2, True)


def test_the_epilog_leaves_the_answer_beside_a_failed_job_only(slurm):
    (slurm.folder / "rank.sh").write_text(RANK)
    slurm.start(f"Epilog={slurm.scripts}/why-epilog.sh", nodes=2)
    passed = submit(slurm, "--wrap=true")
    failed = submit(slurm, "--nodes=2", "--ntasks=2", "--wrap=srun --label sh rank.sh")
    slurm.wait((slurm.folder / f"slurm-{failed}.out.why").exists)
    assert slurm.read(f"slurm-{failed}.out.why").startswith(
        "FAILED: resources. Rank 1 on node-8 ran out of GPU memory."
    )
    assert not (slurm.folder / f"slurm-{passed}.out.why").exists()
    assert slurm.node()[1] == "none"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can submit a job for another user")
def test_the_epilog_writes_as_the_jobs_owner(slurm, gpuvet):
    owner = pwd.getpwnam("nobody")
    home = slurm.folder / "home"
    home.mkdir()
    os.chown(home, owner.pw_uid, owner.pw_gid)
    # The checkout may be in a folder that others cannot enter.
    shutil.copy(gpuvet.program, slurm.scripts / "gpuvet")
    slurm.start(f"Epilog={slurm.scripts}/why-epilog.sh")
    job = submit(slurm, f"--uid={owner.pw_uid}", f"--gid={owner.pw_gid}", f"--chdir={home}", "--wrap=exit 7")
    written = home / f"slurm-{job}.out.why"
    slurm.wait(written.exists)
    assert written.stat().st_uid == owner.pw_uid
