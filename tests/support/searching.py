"""A search that tests can run in one call, with noise if they give generators."""

from azero.search import Search


class PlainSearch(Search):
    def run(self, states, rngs=None):
        """Searches each state afresh. There may be more states than trees."""
        results, indices, idle = {}, {}, list(range(len(self._rngs)))
        while len(results) < len(states):
            while idle and (index := len(results) + len(indices)) < len(states):
                indices[tree := idle.pop()] = index
                self.set_root(tree, states[index])
                self.start(tree, rngs[index] if rngs else None)
            for tree in self.step():
                results[indices.pop(tree)] = self.result(tree)
                idle.append(tree)
        return [results[index] for index in range(len(states))]
