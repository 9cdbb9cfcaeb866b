"""Loading a pretrained policy and its encoder."""
