"""Learning agents, their networks, and scripted players. TensorFlow is imported when the first agent is made."""

from agents.a2c import A2C
from agents.base import Agent
from agents.config import AgentConfig
from agents.dqn import DQN
from agents.ppo import PPO
from agents.student import Student
from agents.vpg import VPG

__all__ = ["A2C", "DQN", "PPO", "VPG", "Agent", "AgentConfig", "Student"]
