"""Agents are tested by whether they learn."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

from agents import A2C, DQN, PPO, VPG, Agent, Student
from agents.players import Adviser, Committee
from envs.errors import UserError
from envs.finite import NotFiniteError
from envs.spec import Spec
from envs.task import Task
from runners import score, train
from tests.toys import Counter, Echo, Masked, Recall, batch_of

pytestmark = pytest.mark.usefixtures("tf")
DISCRETE = partial(Echo, spaces.Discrete(3, start=10), (12, 10))
SMALL = {"hidden": 16, "lr": 0.01, "steps": 8}


def trained(kind, make, total, teachers=(), **settings):
    batch = batch_of(*[make] * 8)
    agent = kind(batch.spec, **SMALL | {"horizon": total} | settings)
    reports = [report.metrics for report in train(agent, batch, total, teachers=teachers)]
    return agent, batch, reports


@pytest.mark.parametrize(("kind", "make"), [
    (A2C, DISCRETE), (VPG, DISCRETE),
    (PPO, partial(Echo, spaces.MultiDiscrete([[2, 3]], start=[[1, -4]]), ([[1, -2]], [[2, -4]]))),
    (A2C, partial(Echo, spaces.MultiBinary(3), ([1, 0, 1], [0, 0, 1]))),
    (PPO, partial(Echo, spaces.Box(100, 200, (2,)), ([110, 180], [190, 130]))),
])  # fmt: skip
def test_policies_learn_in_every_kind_of_space(kind, make):
    agent, batch, _ = trained(kind, make, 3000, normalize_observations=True)
    assert score(agent, batch, 64, greedy=True).mean > 0.9
    env = make()
    assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))


@pytest.mark.parametrize("extras", [{"double": False, "n_step": 1}, {"dueling": True, "prioritized": True}])
def test_a_q_network_learns_and_explores_under_the_mask(extras):
    agent, batch, _ = trained(DQN, Masked, 2000, learning_starts=100, gradient_steps=4, **extras)
    assert score(agent, batch, 400).mean > 2.85  # the larger of two distinct numbers below 5 averages 3


def test_a_q_network_learns_the_discounted_value():
    options = {"learning_starts": 0, "target_period": 32, "discount": 0.5, "n_step": 2, "lr_schedule": "linear"}
    agent, _, metrics = trained(DQN, partial(Counter, 5, cut=True, blind=True), 2000, **options)
    assert metrics[-1]["q_value"] == pytest.approx(2, abs=0.05)
    assert agent.schedule()["epsilon"] == pytest.approx(0.05)


@pytest.mark.parametrize("games", [1, 3])
def test_the_target_is_copied_at_its_own_period(games):
    batch, copies = batch_of(*[Counter] * games), []
    agent = DQN(batch.spec, steps=4 // games, target_period=7, learning_starts=10**6)
    agent._copy_to_target = lambda: copies.append(agent.env_steps)
    for _ in train(agent, batch, 84):
        pass
    assert len(copies) == 12


@pytest.mark.parametrize("kind", [A2C, PPO])
def test_memory_solves_what_a_plain_policy_cannot(kind):
    assert score(*trained(kind, Recall, 8000, recurrent=True)[:2], 200, greedy=True).mean == 1
    assert score(*trained(kind, Recall, 8000)[:2], 200, greedy=True).mean < 0.65


def test_an_update_sees_the_memory_that_the_acting_had():
    # Were memory cleared at other steps in the update, the policy would differ from itself before any step.
    _, _, metrics = trained(PPO, Recall, 1000, recurrent=True, epochs=1, minibatches=1, steps=7, lr=0.05)
    assert max(each["approximate_kl"] for each in metrics) < 1e-6


def test_memory_is_cleared_at_each_episodes_end():
    batch = batch_of(Recall)
    reports = train(A2C(batch.spec, steps=2, recurrent=True), batch, 10)
    assert [bool(report.rollouts[0].memory.any()) for report in reports] == [False, True, False, True, False]


def test_the_kl_stop_ends_an_update_early():
    agent, _, _ = trained(PPO, DISCRETE, 64, epochs=20, target_kl=1e-4)
    assert 1 < agent.optimizers["main"].variables["steps"].numpy() < 10


def test_vpgs_policy_and_baseline_take_their_own_steps():
    agent, _, _ = trained(VPG, DISCRETE, 128, value_steps=3)
    assert {group: each.variables["steps"].numpy() for group, each in agent.optimizers.items()} == {
        "main": 2,
        "value": 6,
    }


def test_only_the_value_learns_during_the_warm_up():
    agent, batch, _ = trained(A2C, DISCRETE, 256, warmup_steps=256)
    fresh = A2C(batch.spec, **SMALL).get_weights()
    changed = {name for name, array in agent.get_weights().items() if (array != fresh[name]).any()}
    assert changed == {name for name in fresh if name.startswith("network/value")}


def test_a_student_learns_the_average_of_its_teachers():
    teachers = [trained(A2C, partial(Echo, spaces.Discrete(3), (action, action)), 3000)[0] for action in (0, 2)]
    committee = Committee([Adviser(teacher) for teacher in teachers], teachers[0].spec)
    student, batch, _ = trained(Student, partial(Echo, spaces.Discrete(3), (0, 0)), 3000, [committee])
    advice = Adviser(student).decide(batch.observation, None, None)
    assert advice.summary.mean(0) == pytest.approx([0.5, 0, 0.5], abs=0.07)
    assert advice.values == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("kind", [A2C, DQN])
def test_at_temperature_zero_a_teacher_is_sure_of_its_likeliest_action(kind):
    batch = batch_of(DISCRETE)
    teacher, observation = kind(batch.spec, eager=True), batch.reset(0)
    advice = Adviser(teacher, 0).decide(observation, None, np.random.default_rng(0))
    likeliest = teacher.decide(observation, None, None).actions
    assert (advice.actions == likeliest).all() and not advice.log_probs.any()
    assert (advice.summary == np.eye(advice.summary.shape[1])[likeliest[:, 0]]).all()


def test_episodes_that_the_teacher_played_are_not_the_students_score():
    teacher, batch, _ = trained(A2C, DISCRETE, 64)
    student = Student(batch.spec, teacher_share=0.5, **SMALL)
    report = next(train(student, batch, teachers=[Adviser(teacher)]))
    assert {episode.env for episode in report.episodes["task"]} == {4, 5, 6, 7}


def test_kickstarting_fades_out_so_that_the_student_passes_a_bad_teacher():
    teacher = Adviser(trained(A2C, partial(Echo, spaces.Discrete(3, start=10), (11, 11)), 400)[0])
    agent, batch, metrics = trained(A2C, DISCRETE, 6000, [teacher], ent_coef=0.05)
    assert (metrics[0]["teacher_weight"], metrics[-1]["teacher_weight"]) == (1, 0)
    assert "loss/teacher" in metrics[0] and "loss/teacher" not in metrics[-1]
    assert score(agent, batch, 64, greedy=True).mean == 1


@pytest.mark.parametrize(
    ("spoil", "named"), [("loss", "'loss'.*1 NaN"), ("gradient", "'gradient/value_0/kernel'.*NaN")]
)
def test_a_bad_loss_or_gradient_is_named_and_reaches_no_weight(tf, spoil, named):
    class Spoilt(A2C):
        def loss(self, batch):
            loss, metrics = super().loss(batch)
            return loss + (np.nan if spoil == "loss" else tf.sqrt(0 * metrics["loss/value"])), metrics

    batch = batch_of(Counter)
    agent = Spoilt(batch.spec, **SMALL)
    before = agent.get_weights()
    with pytest.raises(NotFiniteError, match=f"{named}.*env step 0"):
        next(train(agent, batch))
    np.testing.assert_equal(agent.get_weights(), before)


@pytest.mark.parametrize("kind", [A2C, VPG, PPO, DQN])
def test_eager_and_compiled_updates_agree_and_graphs_are_traced_once(kind):
    extra = {"learning_starts": 0, "gradient_steps": 2} if kind is DQN else {"epochs": 1} if kind is PPO else {}
    compiled, eager = (trained(kind, DISCRETE, 192, eager=eager, **extra)[0] for eager in (False, True))
    for name, weights in compiled.get_weights().items():
        assert weights == pytest.approx(eager.get_weights()[name], abs=1e-3), name
    assert len(compiled._train.graphs) == len(compiled._decide.graphs) == 1


def test_saved_weights_hold_their_normalisation_and_playing_leaves_it_alone(tmp_path):
    agent, batch, _ = trained(A2C, Counter, 640, normalize_observations=True, normalize_rewards=True)
    weights = agent.get_weights()
    assert weights["network/normalizer/mean"][1] == pytest.approx(1, abs=0.02)  # of steps 0, 1 and 2
    assert weights["network/normalizer/variance"][1] == pytest.approx(2 / 3, abs=0.02)
    agent.save(tmp_path / "agent", weights_only=True)
    loaded = Agent.load(tmp_path / "agent")
    assert score(loaded, batch, 8).mean == 3  # raw
    np.testing.assert_equal(loaded.get_weights(), weights)
    with pytest.raises(UserError, match="agent 'a2c'"):
        PPO.load(tmp_path / "agent")


@pytest.mark.parametrize("kind", [VPG, DQN])
def test_agents_train_on_pong(kind):
    extra = {"learning_starts": 0, "gradient_steps": 2, "batch_size": 8, "replay_size": 500} if kind is DQN else {}
    with Task(env="PongNoFrameskip-v4").make(2) as batch:
        agent = kind(batch.spec, steps=8, **extra)
        before = agent.get_weights()["network/image_0_0/kernel"]
        assert np.isfinite([report.metrics["loss/total"] for report in train(agent, batch, 48)]).all()
    assert (agent.get_weights()["network/image_0_0/kernel"] != before).any()


@pytest.mark.parametrize(("shape", "dtype"), [
    ((38, 41), np.uint8), ((4, 38, 41), np.uint8), ((38, 41, 3), np.uint8), ((38, 41, 3), np.float32),
])  # fmt: skip
def test_each_patch_of_an_image_holds_its_own_pixels(tf, shape, dtype):
    spec = Spec.of(spaces.Box(0, 255, shape, dtype), spaces.Discrete(2))
    image = np.random.default_rng(0).integers(256, size=shape).astype(dtype)
    patches = A2C(spec, hidden=8).network._picture(spec.observations["observation"], tf.constant(image[None]))[0]
    pixels = np.moveaxis(image, 0, -1) if shape[0] == 4 else image
    assert patches.shape[:2] == (9, 10)
    for row, column in np.ndindex(9, 10):
        block = pixels[4 * row : 4 * row + 4, 4 * column : 4 * column + 4]
        assert np.sort(patches[row, column]) * 255 == pytest.approx(np.sort(block, None))


def test_one_image_gets_the_answer_that_it_gets_in_a_batch():
    agent = A2C(Spec.of(spaces.Box(0, 255, (36, 36), np.uint8), spaces.Discrete(2)), hidden=8)
    images = np.random.default_rng(0).integers(256, size=(3, 36, 36), dtype=np.uint8)
    alone, together = (agent.decide({"observation": batch}, None, None).values for batch in (images[1:2], images))
    assert alone == pytest.approx(together[1:2], abs=1e-5) and len(set(together)) == 3
