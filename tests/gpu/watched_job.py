"""Real PyTorch jobs for `gpuvet watch` to judge, healthy or with a planted fault. Models have random weights.

usage: watched_job.py KIND FOLDER

The job loads Python's libraries at once, takes the GPU when FOLDER/go exists, and makes FOLDER/ready once it is in its
steady state. So the next job can load while the last is watched. It ends by itself after a few minutes.
"""

import itertools
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

KIND, FOLDER = sys.argv[1], Path(sys.argv[2])
LATE_RANK, WARM_UP_STEPS, LONGEST_SECONDS = 2, 4, 400


def wait_for_turn():
    (FOLDER / "loaded").touch()
    while not (FOLDER / "go").exists():
        time.sleep(0.05)


def train(model, batches, loss_of, after_step=lambda: None):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    for batch in batches:
        with torch.autocast("cuda", torch.bfloat16):
            loss = loss_of(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        after_step()
        yield


def transformer(checkpoint_every=None):
    from transformers import GPT2Config, GPT2LMHeadModel

    wait_for_turn()
    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config(n_embd=1024, n_layer=16, n_head=16))
        tokens = torch.randint(50_000, (16, 1024))
    steps = itertools.count(1)

    def save():
        if checkpoint_every and next(steps) % checkpoint_every == 0:
            torch.save(model.state_dict(), FOLDER / "checkpoint.pt")
            (FOLDER / "checkpoint.pt").unlink()

    return train(model, itertools.repeat(tokens), lambda batch: model(batch, labels=batch).loss, save)


class Batches(torch.utils.data.IterableDataset):
    """Each batch of images costs this much CPU time."""

    def __init__(self, cpu_seconds):
        self.cpu_seconds = cpu_seconds

    def __iter__(self):
        images = torch.randint(256, (256, 3, 224, 224), dtype=torch.uint8)
        while True:
            done = time.thread_time() + self.cpu_seconds
            while time.thread_time() < done:
                pass
            yield images.clone()


def convolutional(workers=8, cpu_seconds=0.2, cpus=None, cgroup=None):
    from torchvision.models import resnet50

    wait_for_turn()
    model = resnet50().cuda().to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (256,), device="cuda")

    def loss_of(images):
        images = images.cuda(non_blocking=True).to(torch.bfloat16, memory_format=torch.channels_last)
        return torch.nn.functional.cross_entropy(model(images / 255), labels)

    # The first step loads cuDNN, which takes long on little CPU.
    next(train(model, Batches(0), loss_of))
    if cpus:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cpus:])
    if cgroup:
        Path(cgroup, "cgroup.procs").write_text(str(os.getpid()))
    batches = Batches(cpu_seconds)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers, pin_memory=True)
    return train(model, loader, loss_of)


def inference():
    from transformers import LlamaConfig, LlamaForCausalLM

    wait_for_turn()
    torch.set_default_dtype(torch.bfloat16)
    torch.set_grad_enabled(False)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it would plan anew for each length
    with torch.device("cuda"):
        config = LlamaConfig(hidden_size=4096, intermediate_size=3 * 4096, num_hidden_layers=32)
        model = LlamaForCausalLM(config).eval()
        prompt = torch.randint(32_000, (1, 64))
    while True:
        token, cache = prompt, None
        for _ in range(128):
            output = model(token, past_key_values=cache, use_cache=True)
            token, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
            token.item()
            yield


def gemm(size, repeats):
    wait_for_turn()
    matrix = torch.randn(size, size, device="cuda", dtype=torch.bfloat16)
    while True:
        for _ in range(repeats):
            matrix @ matrix
        torch.cuda.synchronize()
        yield


def copies():
    wait_for_turn()
    values = torch.ones(1 << 28, device="cuda")
    while True:
        for _ in range(20):
            values.clone()
        torch.cuda.synchronize()
        yield


def ranks(fault):
    """Each rank poses as a host of its own, so that NCCL lets them share one GPU."""
    rank = int(os.environ["RANK"])
    os.environ["NCCL_HOSTID"] = f"rank-{rank}"
    wait_for_turn()
    dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512).cuda())
    inputs = torch.randn(128, 512, device="cuda")
    for step in itertools.count():
        model(inputs).square().mean().backward()
        torch.cuda.synchronize()
        yield
        if rank == LATE_RANK and step >= WARM_UP_STEPS:
            fault()


JOBS = {
    "transformer": transformer,
    "checkpoints": lambda: transformer(checkpoint_every=40),
    "convolutional": convolutional,
    "inference": inference,
    "slow-loader": lambda: convolutional(workers=2, cpu_seconds=0.5),
    "one-cpu": lambda: convolutional(cpus=1),
    "cpu-quota": lambda: convolutional(cgroup=os.environ["QUOTA_CGROUP"]),
    "gemm": lambda: gemm(8192, 8),
    "copies": copies,
    "launches": lambda: gemm(64, 1000),
    "slow-rank": lambda: ranks(lambda: time.sleep(0.7)),
    "stuck-rank": lambda: ranks(lambda: time.sleep(LONGEST_SECONDS)),
    "stopped-rank": lambda: ranks(lambda: os.kill(os.getpid(), signal.SIGSTOP)),
}

signal.alarm(LONGEST_SECONDS)
with open(FOLDER / "steps", "a", buffering=1) as log:
    for number, _ in enumerate(JOBS[KIND]()):
        log.write(f"{time.monotonic()}\n")
        if number == WARM_UP_STEPS:
            (FOLDER / "ready").touch()
