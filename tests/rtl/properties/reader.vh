// The tag is a payload's highest bit.
in_order order (
    clk, rst, reads__valid && reads__ready, vectors__valid && vectors__ready,
    reads__payload[$bits(reads__payload)-1], vectors__payload[$bits(vectors__payload)-1]);
