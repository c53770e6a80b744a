"""Follow a Prometheus query (client, watch, follow) and serve the scores for scraping (exporter)."""
