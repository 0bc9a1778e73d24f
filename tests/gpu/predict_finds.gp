\\ What count_finds should print for a crop, from the orders of its points, by PARI/GP:
\\     echo 'predict(FACTOR, SIGMA, CURVES, B1, B2)' | gp -q tests/gpu/predict_finds.gp

default(parisizemax, 2^30);

\\ Atkin and Morain's curve as [A, x], for B y^2 = x^3 + A x^2 + x, mod the prime f.
montgomery(f, sig) =
{
    my([s, t] = ellmul(ellinit([-8, -32], f), [12, 40] * Mod(1, f), sig));
    my(alpha = (s - 9) / (t + s + 16), e = 4 * alpha * (4 * alpha + 1) / (8 * alpha^2 - 1) - 1);
    my(y = e * (t^2 + 50 * t - 2 * s^3 + 27 * s^2 - 104) / ((t + 3 * s - 2) * (t + s + 16)));
    [4 / (1 - (2 * e^2 - 1) / e^4) - 2, (1 + y) / (1 - y)];
}

point_order(f, sig) =
{
    my([A, x] = montgomery(f, sig), B = x^3 + A * x^2 + x);
    ellorder(ellinit([0, A * B, 0, B^2, 0], f), [B * x, B^2]);
}

\\ Stage 2 may also find a point whose order is composite, if that is no more than B2.
predict(f, first, curves, b1, b2) =
{
    my(multiplier = 48 * lcm([1 .. b1]));
    for (sig = first, first + curves - 1,
        my(left = denominator(multiplier / point_order(f, sig)));
        if (left == 1, print("find ", sig, " 1"));
        if (isprime(left) && left <= b2, print("find ", sig, " 2")));
}
