"""The networks. Each supplies only its encoder and its layers."""
