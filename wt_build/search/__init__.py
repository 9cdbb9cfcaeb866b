"""The space, the recipes, the policy and GRPO. It has no clock, and reads no file."""
