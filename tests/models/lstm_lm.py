"""A word-level language model: an embedding, a two-layer LSTM, and a decoder that shares the embedding."""

import torch
import torch.nn.functional as F
from torch import nn


class LanguageModel(nn.Module):
    def __init__(self, vocabulary=50, width=16, layers=2, dropout=0.2):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.drop = nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, width, layers, dropout=dropout, batch_first=True)
        self.decoder = nn.Linear(width, vocabulary)
        self.decoder.weight = self.embedding.weight
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        nn.init.zeros_(self.decoder.bias)

    def initial_state(self, batch):
        shape = (self.lstm.num_layers, batch, self.lstm.hidden_size)
        return self.decoder.weight.new_zeros(shape), self.decoder.weight.new_zeros(shape)

    def forward(self, tokens, state):
        x = self.drop(self.embedding(tokens))
        x, state = self.lstm(x, state)
        logits = self.decoder(self.drop(x))
        return F.log_softmax(logits, dim=-1), state


def build():
    model = LanguageModel()
    return model, (torch.randint(50, (3, 7)), model.initial_state(3))
