"""The public interface: it chooses where work runs, and wires the parts up."""
