"""Finding and decoding images, and loading pretrained nets. Import each module by its name."""
