"""Read a Prometheus query (client, pages), and serve gauges for it to scrape (gauges)."""
