"""The methods that CPL is compared with. None has proxies."""
