"""The embedded chat model: a GGUF file run by llama.cpp in our own process."""
