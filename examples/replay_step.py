"""A few deterministic training steps of a small transformer. It prints a hash of the weights that they leave.

usage: gpuvet replay -- python3 examples/replay_step.py [STEPS]
"""

import hashlib
import importlib
import os
import sys

# cuBLAS reads this as it starts, and needs it to give the same bits each time.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch = importlib.import_module("torch")
nn = torch.nn

torch.use_deterministic_algorithms(True)
torch.manual_seed(0)
layers = [nn.TransformerEncoderLayer(1024, 8, 4096, activation="gelu", batch_first=True) for _ in range(2)]
with torch.device("cuda"):
    model = nn.Sequential(nn.Embedding(8192, 1024), *layers, nn.Linear(1024, 8192)).cuda()
    words = torch.randint(8192, (16, 513))
optimiser = torch.optim.AdamW(model.parameters())

for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
    with torch.autocast("cuda", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(words[:, :-1]).flatten(0, 1), words[:, 1:].flatten())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

weights = torch.cat([parameter.detach().flatten() for parameter in model.parameters()]).cpu().numpy()
print(f"loss {loss.item():.9g}, weights {hashlib.sha256(weights.tobytes()).hexdigest()[:16]}")
