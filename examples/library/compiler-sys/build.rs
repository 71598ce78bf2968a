fn main() {
    cudalink_build::setup();
}
