"""A pretrained model from the Hugging Face hub, called once. It needs `pip install transformers`."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
with torch.no_grad():
    logits = model(**tokenizer("A module is a tree of", return_tensors="pt")).logits
print(repr(tokenizer.decode(logits[0, -1].argmax())))
