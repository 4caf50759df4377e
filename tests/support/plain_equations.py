"""The equations one number at a time, on lists of floats. They share no code with the product."""

import math


def softmax(scores):
    weights = [math.exp(score - max(scores)) for score in scores]
    return [weight / sum(weights) for weight in weights]


def kl(target, model):
    return sum(t * math.log(t / m) for t, m in zip(target, model, strict=True) if t > 0)


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def unit(a):
    return [x / math.sqrt(dot(a, a)) for x in a]


def shares(name, point, proxies):
    if name.endswith(("cosine", "semicircular")):
        return softmax([6 * dot(unit(point), unit(proxy)) for proxy in proxies])
    return softmax([-math.log(1 + math.dist(point, proxy) ** 2) for proxy in proxies])


def target(name, y, count):
    if "poisson" in name:
        rate = y + 0.5
        return softmax([math.log(rate**k * math.exp(-rate) / math.factorial(k)) / 0.11 for k in range(count)])
    chance = (2 * y + 1) / (2 * count)
    masses = [math.comb(count - 1, k) * chance**k * (1 - chance) ** (count - 1 - k) for k in range(count)]
    return softmax([math.log(mass) / 0.13 for mass in masses])


def proxies_of(name, rows, count):
    if name == "hard-linear":
        return [[k * x for x in rows[0]] for k in range(count)]
    if name == "hard-semicircular":
        first = unit(rows[0])
        second = unit([y - dot(rows[1], first) * x for x, y in zip(first, rows[1], strict=True)])
        angles = [k * math.pi / (count - 1) for k in range(count)]
        return [
            [math.cos(a) * x + math.sin(a) * y for x, y in zip(first, second, strict=True)] for a in angles
        ]
    return rows


def proxy_loss(name, features, labels, rows, held_rows, count, released):
    """`held_rows` are the parameters as the basic loss's Q sees them: constant."""
    proxies, held = proxies_of(name, rows, count), proxies_of(name, held_rows, count)
    soft, total = name.startswith("soft"), 0.0
    for feature, y in zip(features, labels, strict=True):
        p = shares(name, feature, proxies)
        plain_first_term = name.startswith("upl") or (soft and released)
        total += (-math.log(p[y]) if plain_first_term else kl(shares(name, held[y], held), p)) / len(labels)
    averaged_over = range(count) if released else labels
    for y in averaged_over if soft else ():
        total += 6 * kl(target(name, y, count), shares(name, proxies[y], proxies)) / len(averaged_over)
    return total
