"""`run`: the count that it finds, the mask that it writes, and the command that it becomes."""

import shlex

import pytest

CUDA, ROCR, HIP = (f"{name}_VISIBLE_DEVICES" for name in ("CUDA", "ROCR", "HIP"))


def masks(gputopo, *words, **options):
    lines = gputopo("run", "-t", *words, "env", **options).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if "DEVICE" in line.split("=")[0])


@pytest.mark.parametrize("joint", [" ", "="])
@pytest.mark.parametrize(
    "command, count",
    [
        ("torchrun --nproc_per_node:4 train.py", 4),
        ("torchrun --nnodes:2 --nproc-per-node:3 train.py --ngpus:8", 3),
        ("python train.py --ngpus:2", 2),
        ("torchrun --nproc-per-node:4 -m pkg.train --nproc_per_node:2", 4),
        ("python -m torch.distributed.run --nproc-per-node:4 -m pkg --nproc_per_node:2", 4),
        ("mpirun -np 2 python -m torch.distributed.run --nproc-per-node:4 train.py", 4),
        ("mpirun -np 2 accelerate launch --num_processes:8 --num_machines:2 train.py", 4),
        ("vllm serve m -tp:2 --log:/logs/mpirun.log", 2),
        ("deepspeed train -epochs:3 --ngpus:2", 2),
        ("mpirun -np 2 -N 1 torchrun --nproc-per-node:3 train.py", 3),
        ("accelerate launch --num_processes:4 train.py", 4),
        ("accelerate launch --num_processes:12 --num_machines:2 train.py", 6),
        ("vllm serve model --tensor-parallel-size:2", 2),
        ("vllm serve m --tensor-parallel-size:2 --pipeline-parallel-size:3", 6),
        ("vllm serve m -tp:2 -pp:2 --data-parallel-size:2", 8),
        ("python -m sglang.launch_server --tp:2 --dp-size:3", 6),
        ("sglang serve --tp-size:8 --dp:8 --enable-dp-attention --nnodes:2", 4),
        ("python train.py --dp:0.1 --ngpus:2", 2),
        ("torchrun --nproc-per-node:2 train.py --strategy deepspeed --num_nodes:2", 2),
    ],
)
def test_count_comes_from_the_launcher(gputopo, command, count, joint):
    words = command.replace(":", joint).split()
    plan = gputopo.json("run", "-t", "dgx-h100", "--dry-run", *words)
    assert plan["env"][CUDA] == ",".join(map(str, range(count)))
    assert plan["command"] == words


def test_n_wins_but_warns_where_the_command_wants_more(gputopo):
    words = ("run", "-t", "dgx-h100", "--dry-run", "-n", 2, "torchrun", "--nproc-per-node")
    done = gputopo(*words, 4)
    assert f"{CUDA}=0,1 " in done.stdout
    assert "asks for 4 GPUs, but -n gives it 2" in done.stderr
    assert "warning" not in gputopo(*words, 2).stderr + gputopo(*words, 0).stderr


@pytest.mark.parametrize(
    "command, mend",
    [
        ("deepspeed --num_gpus 4 train.py", "-n 4"),
        ("bash setup.sh /opt/bin/deepspeed --num_gpus=2 train.py", "-n 2"),
        ("python -m deepspeed.launcher.runner --include localhost:1 train.py", "remove --include"),
        ("ds --num_gpus 4 train.py", "-n 4"),
        ("deepspeed -ilocalhost:0,1 train.py", "remove -i"),
        ("accelerate-launch --gpu_ids 0,1 train.py", "--gpu_ids"),
        ("accelerate launch --gpu_ids 0,1 train.py", "--gpu_ids"),
        ("accelerate launch --num_processes 3 --num_machines 2 train.py", "give -n"),
        ("torchrun --nproc-per-node 0 train.py", "give a count"),
    ],
)
def test_launchers_that_would_go_wrong_are_refused(gputopo, command, mend):
    assert mend in gputopo.refusal("run", "-t", "dgx-h100", "--dry-run", *command.split())


def test_without_a_count_the_command_runs_unchanged(gputopo):
    done = gputopo("run", "-t", "dgx2", "printenv", CUDA, env={CUDA: "5,3"})
    assert done.stdout == "5,3\n" and "runs unchanged" in done.stderr


def test_nvidia_mask_ascends_within_the_inherited_one(gputopo):
    found = masks(gputopo, "dgx1-v100", "-n", 2, "--", env={CUDA: "7,5,4"})
    assert found == {CUDA: "4,7", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


@pytest.mark.parametrize("flags, name", [([], ROCR), (["--hip"], HIP)])
def test_amd_gets_one_mask(gputopo, flags, name):
    env = {ROCR: "2,5,4,7", HIP: "0,1,2", CUDA: "0", "GPU_DEVICE_ORDINAL": "0"}
    assert masks(gputopo, "mi250", "-n", 2, *flags, env=env) == {name: "4,5"}


def test_uuids_on_request_and_always_for_mig(gputopo, fixtures):
    path = fixtures / "own-machine.json"
    found = masks(gputopo, path, "-n", 2, "--uuids")
    assert found[CUDA] == "GPU-ab11111111111111,GPU-cc22222222222222"
    sliced = path.read_text().replace('"uuid": "GPU-aa', '"slice": "mig", "uuid": "MIG-aa')
    found = masks(gputopo, "-", "-n", 1, "--require", 0, stdin=sliced)
    assert found[CUDA] == "MIG-aa00000000000000"


def test_run_stays_on_one_host(gputopo):
    assert masks(gputopo, "gb200-nvl72", "-n", 4)[CUDA] == "0,1,2,3"
    assert "one host" in gputopo.refusal("run", "-t", "gb200-nvl72", "-n", 5, "env", status=3)


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_arguments_arrive_untouched(gputopo, dashes):
    words = ["a b", "", "$HOME", "*", "it's", "--", "-n", "--help", "[1,2]", "é\n"]
    start = ("-t", "mi250", "-n", 2, *dashes, "printf", "%s|", *words)
    assert gputopo("run", *start).stdout == "|".join(words) + "|"
    assert shlex.split(gputopo("run", "--dry-run", *start).stdout)[-len(words) :] == words


def test_dry_run_starts_nothing(gputopo, tmp_path):
    gputopo("run", "-t", "mi250", "-n", 2, "--dry-run", "touch", tmp_path / "started")
    assert not (tmp_path / "started").exists()


def test_exit_status(gputopo, fixtures, tmp_path):
    start = ("run", "-q", "-t", "dgx2", "-n", 2)
    gputopo(*start, "sh", "-c", "exit 42", status=42)
    assert "cannot run" in gputopo.refusal(*start, tmp_path / "absent", status=127)
    assert "cannot run" in gputopo.refusal(*start, fixtures / "own-machine.json", status=126)


@pytest.mark.parametrize("source", [(), ("-t", "live.json")])
def test_gpus_with_a_sound_fabric_come_first(gputopo, nvml, tmp_path, source):
    if source:  # as the machine was while it was well
        source = ("-t", tmp_path / source[1])
        gputopo("export", "--format", "json", "-o", source[1], env=nvml("nvswitch"))

    def run(count):
        return gputopo("run", *source, "-n", count, "--dry-run", "app", env=nvml("fabric-trouble"))

    assert f"{CUDA}=0,1,3,4,5,7 " in run(6).stdout and "warning" not in run(6).stderr
    assert "fabric of GPU 6 is degraded" in run(7).stderr and "GPU 2" not in run(7).stderr
    assert "fabric of GPU 2 is not ready" in run(8).stderr


def test_one_ranks_count_is_not_taken_for_the_nodes(gputopo):
    words = ("mpirun", "-np", 4, "./all_reduce_perf", "--ngpus", 1)
    done = gputopo("run", "-t", "dgx1-v100", "--dry-run", *words)
    assert CUDA not in done.stdout and "runs unchanged" in done.stderr
