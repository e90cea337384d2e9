# Generated faults that no bench can catch, each with the reason why it changes no behaviour.
{}
