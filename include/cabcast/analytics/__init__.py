"""The other papers' methods: k-means, support vector regression, alerts and screening."""
